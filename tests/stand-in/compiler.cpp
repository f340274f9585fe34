// hiprtc, by way of the host's C++ compiler. A code object is the path of a shared library, and then metadata.

namespace compiler {

// `hiprtcResult`
enum Result : int { OK = 0, INVALID_OPTION = 5, COMPILATION = 6 };

struct Program {
  std::string source, log, library, image;
};

// This library's own file. `kernel.hpp` and the compiled kernels lie beside it.
static std::string OwnPath() {
  Dl_info info;
  dladdr(reinterpret_cast<void *>(&OwnPath), &info);
  char *path = realpath(info.dli_fname, nullptr);
  const std::string resolved = path;
  free(path);
  return resolved;
}

// 128-bit FNV-1a.
static std::string Hash(const std::string &text) {
  using Wide = unsigned __int128;
  Wide hash = Wide(0x6C62272E07BB0142) << 64 | 0x62B821756295C58D;
  for (unsigned char byte : text) hash = (hash ^ byte) * (Wide(1) << 88 | 0x13B);
  return Format("%016llx%016llx", (unsigned long long)(hash >> 64), (unsigned long long)hash);
}

static std::string Quoted(const std::string &path) {
  std::string quoted = "'";
  for (char c : path) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

// A name that no other compile, in any process, is using.
static std::string Scratch(const std::string &stem) {
  static std::atomic<unsigned> count;
  return stem + Format(".%d.%u", getpid(), count++);
}

static bool WriteFile(const std::string &path, const char *mode, const std::string &text) {
  FILE *file = fopen(path.c_str(), mode);
  if (!file) return false;
  const bool written = fwrite(text.data(), 1, text.size(), file) == text.size();
  return fclose(file) == 0 && written;
}

// Runs the C++ compiler on `source`, and leaves all that it prints in `output`.
static bool RunCompiler(const std::string &file, const std::string &source, const std::string &flags,
                        std::string &output) {
  output.clear();
  const std::string command = "${CXX:-c++} -std=c++17 -w " + Quoted(file) + " " + flags + " 2>&1";
  FILE *pipe = WriteFile(file, "we", source) ? popen(command.c_str(), "re") : nullptr;
  if (!pipe) return output = "cannot run: " + command, false;
  char chunk[4096];
  while (size_t bytes = fread(chunk, 1, sizeof chunk, pipe)) output.append(chunk, bytes);
  const bool worked = pclose(pipe) == 0;
  unlink(file.c_str());
  return worked;
}

// The identifier that ends at `end`, spaces aside.
static std::string NameBefore(const std::string &text, size_t end) {
  while (end > 0 && isspace(text[end - 1])) end--;
  size_t start = end;
  while (start > 0 && (isalnum(text[start - 1]) || text[start - 1] == '_')) start--;
  return text.substr(start, end - start);
}

// Turns `extern __shared__ T name[];` into a pointer to the block's shared memory.
static bool RewriteShared(std::string &text) {
  const std::string marker = "__shared__";
  for (size_t at; (at = text.find(marker)) != text.npos;) {
    const size_t start = text.rfind("extern", at), bracket = text.find('[', at), end = text.find(';', at);
    if (NameBefore(text, at) != "extern" || bracket > end) return false;
    const std::string name = NameBefore(text, bracket);
    const std::string type = text.substr(at + marker.size(), text.rfind(name, bracket) - at - marker.size());
    text.replace(start, end - start, "static" + type + "*const " + name + " = (" + type + "*)standin_shared");
  }
  return true;
}

// Turns each `asm volatile("mma…" : …)` into a call of that instruction's model, with the operands in the text's order.
static void RewriteMatrixInstructions(std::string &text) {
  const std::string marker = "asm volatile(\"";
  for (size_t at; (at = text.find(marker + "mma.")) != text.npos;) {
    const size_t start = at + marker.size(), quote = text.find('"', start);
    const std::string instruction = text.substr(start, quote - start);
    std::vector<std::string> operands;
    size_t end = quote, open = 0;
    for (int depth = 1; depth > 0; end++) {
      if (text[end] == '(' && depth++ == 1) open = end;
      if (text[end] == ')' && --depth == 1) operands.push_back(text.substr(open, end + 1 - open));
    }
    std::string call = "standin::" + instruction.substr(0, instruction.find(' ')) + Format("(%zu", at);
    std::replace(call.begin(), call.end(), '.', '_');
    for (size_t i = 0; (i = instruction.find('%', i)) != instruction.npos;) call += ", " + operands.at(atoi(&instruction[++i]));
    text.replace(at, end - at, call + ")");
  }
}

// Exports each kernel, and returns the definitions of their `Entry`s. All else stays hidden, or the
// loader would merge tables of one name across sources.
static std::string ExtractKernels(std::string &text) {
  const std::string marker = "__global__", bounds_marker = "__launch_bounds__";
  const std::string exported = " __attribute__((visibility(\"default\"))) ";
  std::string entries;
  for (size_t at; (at = text.find(marker)) != text.npos;) {
    text.replace(at, marker.size(), exported);
    size_t open = text.find('(', at + exported.size());
    std::string bounds = "(1024)";
    if (open != text.npos && NameBefore(text, open) == bounds_marker) {
      size_t end = open + 1;
      for (int depth = 1; depth > 0 && end < text.size(); end++) depth += (text[end] == '(') - (text[end] == ')');
      bounds = text.substr(open, end - open);
      const size_t start = text.rfind(bounds_marker, open);
      text.erase(start, end - start);
      open = text.find('(', start);
    }
    if (open == text.npos) break;
    const std::string name = NameBefore(text, open), signature = "standin::Signature<decltype(" + name + ")>";
    entries += exported + "standin::Entry standin_entry_" + name + " = {[](void **arguments) { " + signature +
               "::Call(" + name + ", arguments); }, " + signature + "::SIZES, standin::First" + bounds + "};\n";
  }
  return entries;
}

static bool Build(Program &program, const std::string &folder) {
  const std::string scratch = Scratch(program.library), file = scratch + ".cpp";
  const std::string source = "#line 1 \"kernel.hip\"\n" + program.source + "\n";
  std::string text;
  if (!RunCompiler(file, source, "-E -nostdinc -include " + Quoted(folder + "kernel.hpp"), text)) {
    return program.log = text, false;
  }
  if (!RewriteShared(text)) return program.log = "the stand-in has only `extern __shared__ T name[];`", false;
  RewriteMatrixInstructions(text);
  const std::string entries = ExtractKernels(text);
  const std::string flags = "-O1 -fsanitize=thread -fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables "
                            "-fno-math-errno -fvisibility=hidden -fPIC -shared -nostdlib -Wl,-Bsymbolic -pipe " +
                            Quoted(OwnPath()) + " -lm -lc -lgcc -o " + Quoted(scratch);
  // The rename shows others a whole library or none.
  return RunCompiler(file, text + entries, flags, program.log) && rename(scratch.c_str(), program.library.c_str()) == 0;
}

// Where to keep a file about the source with this hash for the real compilers, if that is wanted.
static std::string SavedPath(const std::string &hash, const char *extension) {
  const char *folder = getenv("CEED_DSL_SAVE_KERNELS");
  return folder ? std::string(folder) + "/" + hash + extension : "";
}

static Result Compile(Program &program) {
  const std::string own = OwnPath(), folder = own.substr(0, own.rfind('/') + 1), hash = Hash(program.source);
  program.library = folder + hash + ".so";
  if (access(program.library.c_str(), R_OK) != 0 && !Build(program, folder)) return COMPILATION;
  const std::string saved = SavedPath(hash, ".hip"), scratch = Scratch(saved);
  if (saved.empty() || (WriteFile(scratch, "we", program.source) && rename(scratch.c_str(), saved.c_str()) == 0)) return OK;
  program.log = "CEED_DSL_SAVE_KERNELS is set, and " + saved + " cannot be written";
  return COMPILATION;
}

struct Versions {
  int llvm = 19, major = 6, minor = 3;
};

// The LLVM and the HIP that the compiler claims to be.
static Versions ClaimedVersions() {
  Versions versions;
  const char *claim = getenv("CEED_DSL_STAND_IN_VERSIONS");
  if (claim) sscanf(claim, "%d %d %d", &versions.llvm, &versions.major, &versions.minor);
  return versions;
}

}  // namespace compiler

using compiler::Program;

EXPORT const char *hiprtcGetErrorString(int result) {
  return result == compiler::INVALID_OPTION ? "HIPRTC_ERROR_INVALID_OPTION" : "HIPRTC_ERROR_COMPILATION";
}

EXPORT int hiprtcCreateProgram(Program **program, const char *source, const char *, int, const char **, const char **) {
  *program = new Program{source, "", "", ""};
  return compiler::OK;
}

EXPORT int hiprtcDestroyProgram(Program **program) {
  delete *program;
  return compiler::OK;
}

EXPORT int hiprtcCompileProgram(Program *program, int count, const char **options) {
  const auto [llvm, major, minor] = compiler::ClaimedVersions();
  const auto holds = [](const std::string &text, const char *part) { return text.find(part) != text.npos; };
  // The library's question for the versions is no kernel, and is not counted.
  if (holds(program->source, "versions_##llvm")) return program->image = Format("versions_%d_%d_%d", llvm, major, minor), compiler::OK;
  std::string architecture;
  {
    std::lock_guard lock(mutex);
    architecture = cards[current_card].architecture;
    if (cards[current_card].Fails(COMPILE)) return program->log = "a failure on request", compiler::COMPILATION;
  }
  std::string listed;
  for (int i = 0; i < count; i++) listed += std::string(options[i]) + " ";
  // So LLVM treats an option that it no longer has.
  if (llvm > 22 && holds(listed, "-mllvm ")) exit(1);
  // Only a compile for no card, which reports resources, leaves out the features.
  if (!holds(listed, ("--offload-arch=" + (holds(listed, "-Rpass") ? "gfx90a" : architecture) + " ").c_str())) {
    return program->log = "the options do not name the card's architecture", compiler::INVALID_OPTION;
  }
  const compiler::Result result = compiler::Compile(*program);
  const char spills = holds(program->source, "// the stand-in reports spills");
  program->image = program->library + '\0' + ".vgpr_spill_count" + spills;
  program->log += "\noptions: " + listed;
  return result;
}

static int SizeOf(const std::string &text, size_t *size) { return *size = text.size() + 1, compiler::OK; }
static int CopyOut(const std::string &text, char *to) { return memcpy(to, text.c_str(), text.size() + 1), compiler::OK; }

EXPORT int hiprtcGetProgramLogSize(Program *program, size_t *size) { return SizeOf(program->log, size); }
EXPORT int hiprtcGetProgramLog(Program *program, char *log) { return CopyOut(program->log, log); }
EXPORT int hiprtcGetCodeSize(Program *program, size_t *size) { return SizeOf(program->image, size); }
EXPORT int hiprtcGetCode(Program *program, char *code) { return CopyOut(program->image, code); }

// What a card may pose as.
constexpr const char *ISA_NAMES[] = {"amdgcn-amd-amdhsa--gfx90a", "amdgcn-amd-amdhsa--gfx1100", "stand-in--sm_80", "stand-in--sm_90"};

EXPORT int amd_comgr_get_isa_count(size_t *count) { return *count = std::size(ISA_NAMES), 0; }
EXPORT int amd_comgr_get_isa_name(size_t index, const char **name) { return *name = ISA_NAMES[index], 0; }
