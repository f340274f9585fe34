//! The header for C99 and C++.

use std::io;

use super::{Names, RULES, description, lines};
use crate::Library;
use crate::arguments::{Item, Passing, Type};
use crate::handles::TYPE_NAMES;
use crate::operator::Exported;
use crate::operator::members::{Kind, Member};
use crate::operator::params::{Part, PartKind};

const WIDTH: usize = 120;

pub fn header(library: &Library) -> io::Result<String> {
    let mut header = Header { prefix: library.prefix, names: Names::new(library)?, text: String::new() };
    let (prefix, guard) = (library.prefix, header.names.upper("CEED_DSL_H"));
    header.comment(&[
        &format!("The interface of the library `{prefix}`, as ceed-dsl-c wrote it. Do not edit it.\n"),
        RULES,
    ]);
    header.line(&format!("#ifndef {guard}\n#define {guard}\n\n#include <stdint.h>\n"));
    header.line("#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    for name in TYPE_NAMES {
        let name = header.names.lower(name);
        header.line(&format!("typedef struct {name} {name};"));
    }
    for (purpose, constants) in header.names.constants() {
        header.line(&format!("\n/* {purpose} */\nenum {{"));
        for (name, value, doc) in constants {
            header.line(&format!(
                "  {name} = {value},{}",
                if doc.is_empty() { doc.into() } else { format!(" /* {doc} */") }
            ));
        }
        header.line("};");
    }
    let message = header.names.lower("error_message");
    header.line(&format!(
        "\n/* The message of this thread's last error. It stays until the next. */\nconst char *{message}(void);"
    ));
    for function in library.functions {
        header.line("");
        header.comment(function.doc);
        let arguments: Vec<_> = function.arguments.iter().map(|&(name, ty)| header.argument(name, ty)).collect();
        let prototype = header.prototype("", function.name, &arguments);
        header.line(&format!("{prototype};"));
    }
    library.operators.iter().for_each(|operator| header.operator(operator));
    header.line("\n#ifdef __cplusplus\n}\n#endif\n\n#endif");
    header.names.check_distinct(str::to_owned)?;
    Ok(header.text)
}

struct Header<'a> {
    prefix: &'a str,
    names: Names<'a>,
    text: String,
}

impl Header<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    fn comment(&mut self, doc: &[&str]) {
        self.text += &comment(&lines(doc));
    }

    fn argument(&self, name: &str, Type(item, passing): Type) -> String {
        let item = match item {
            Item::Char => "char ".into(),
            Item::I8 => "int8_t ".into(),
            Item::I32 => "int32_t ".into(),
            Item::I64 => "int64_t ".into(),
            Item::F64 => "double ".into(),
            Item::Address => "void *".into(),
            Item::Handle(handle) => format!("{}_{handle} *", self.prefix),
        };
        match passing {
            Passing::Value => format!("{item}{name}"),
            Passing::Input if item.ends_with('*') => format!("{item}const *{name}"),
            Passing::Input => format!("const {item}*{name}"),
            Passing::Output | Passing::Reference => format!("{item}*{name}"),
        }
    }

    fn prototype(&mut self, qualifiers: &str, name: &str, arguments: &[String]) -> String {
        let mut text = format!("{qualifiers}int32_t {}(", self.names.lower(name));
        for (n, argument) in arguments.iter().enumerate() {
            let is_full = text.lines().last().map_or(0, str::len) + argument.len() + 4 > WIDTH;
            text.extend([if n == 0 { "" } else { "," }, if is_full { "\n    " } else { &" "[..n.min(1)] }, argument]);
        }
        text + ")"
    }

    fn operator(&mut self, operator: &Exported) {
        let (prefix, name) = (self.prefix, operator.name);
        self.line("");
        self.text +=
            &comment(&[vec![format!("==== The operator `{name}`"), String::new()], description(operator)].concat());
        let checksum = self.names.upper(&format!("{name}_CHECKSUM"));
        self.line(&format!("#define {checksum} INT64_C({})", operator.checksum));
        let arguments = [format!("{prefix}_device *device"), format!("{prefix}_operator **op")];
        let prototype = self.prototype("static inline ", &format!("{name}_create"), &arguments);
        self.line(&format!(
            "{prototype} {{\n  return {prefix}_operator_create(device, {}, {checksum}, op);\n}}",
            literal(name)
        ));
        operator.members.iter().for_each(|member| self.member(operator, member));
    }

    /// A typed function that calls `general` with the name of a binding.
    fn wrapper(&mut self, operator: &Exported, binding: &str, general: &str, arguments: &str, passed: &str) {
        let (prefix, verb) = (self.prefix, general.split('_').next().unwrap_or_default());
        let arguments = [format!("{prefix}_operator *op"), arguments.into()];
        let prototype = self.prototype("static inline ", &format!("{}_{verb}_{binding}", operator.name), &arguments);
        self.line(&format!(
            "{prototype} {{\n  return {prefix}_operator_{general}(op, {}, {passed});\n}}",
            literal(binding)
        ));
    }

    fn member(&mut self, operator: &Exported, Member { name, kind, parts, .. }: &Member) {
        let has_restriction = operator.signature.fields.iter().any(|it| it.name == *name && it.restriction.is_some());
        let verbs: &[_] = match kind {
            Kind::Restriction | Kind::Basis | Kind::Space => {
                let (general, handle) =
                    (format!("set_{}", kind.noun()), format!("{}_{} *value", self.prefix, kind.noun()));
                return self.wrapper(operator, name, &general, &handle, "value");
            }
            Kind::Vector if has_restriction => &["set", "borrow"],
            Kind::Vector => &["set"],
            Kind::Store => &["get"],
            Kind::State => &["set", "get"],
            Kind::Param => &[],
        };
        for &verb in verbs {
            let arguments =
                format!("int32_t memory, {}double *values, int64_t len", if verb == "get" { "" } else { "const " });
            self.wrapper(operator, name, &format!("{verb}_vector"), &arguments, "memory, values, len");
        }
        parts.iter().for_each(|part| self.part(operator, part));
    }

    fn part(&mut self, operator: &Exported, part: &Part) {
        let variants =
            self.names.variants(operator, part).into_iter().map(|(name, place)| format!("  {name} = {place},\n"));
        if let PartKind::Variant(_) = part.kind {
            self.line(&format!("enum {{\n{}}};", variants.collect::<String>()));
        }
        let (general, ty) =
            if let PartKind::Real = part.kind { ("set_reals", "double") } else { ("set_integers", "int64_t") };
        let (argument, passed) = match part.len {
            1 => (format!("{ty} value"), "&value, 1".into()),
            len => (format!("const {ty} values[{len}]"), format!("values, {len}")),
        };
        self.wrapper(operator, &part.name, general, &argument, &passed);
    }
}

/// A comment that no text can end early, not even through a trigraph or a joined line.
fn comment(lines: &[String]) -> String {
    let defuse = |line: &String| line.replace("*/", "* /").replace("/*", "/ *").replace("??/", "?? /");
    match lines {
        [line] => format!("/* {} */\n", defuse(line)),
        _ => format!(
            "/*\n{} */\n",
            lines.iter().map(|line| format!(" * {}", defuse(line)).trim_end().to_owned() + "\n").collect::<String>()
        ),
    }
}

/// A string with the UTF-8 bytes of a Rust name, whatever encoding the compiler assumes.
fn literal(name: &str) -> String {
    let spell = |byte: u8| if byte.is_ascii() { char::from(byte).to_string() } else { format!("\\{byte:o}") };
    format!("\"{}\"", name.bytes().map(spell).collect::<String>())
}
