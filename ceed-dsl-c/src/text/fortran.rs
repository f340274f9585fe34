//! The module for Fortran 2003.

use std::io;

use super::{Names, RULES, description, lines};
use crate::Library;
use crate::arguments::{Function, Item, Passing, Type};
use crate::operator::Exported;
use crate::operator::params::PartKind;

const MAX_NAME: usize = 63;

/// It copies the C string, which Fortran cannot print.
const ERROR_MESSAGE: &str = "
contains

  ! The message of this thread's last error.
  function NAME() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    interface
      type(c_ptr) function last_message() bind(c, name='NAME')
        import
      end function
      integer(c_size_t) function length(text) bind(c, name='strlen')
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(last_message(), letters, [length(last_message())])
    allocate(character(size(letters)) :: message)
    do i = 1, size(letters)
      message(i:i) = letters(i)
    end do
  end function
end module
";

pub fn fortran_module(library: &Library) -> io::Result<String> {
    let (mut names, prefix) = (Names::new(library)?, library.prefix);
    let title = format!("The interface of the library `{prefix}`, as ceed-dsl-c wrote it. Do not edit it.\n");
    let mut text = comment("", &lines(&[&title, RULES, "A name or a group must end in c_null_char."]));
    text += &format!("module {prefix}\n  use, intrinsic :: iso_c_binding\n  implicit none\n");
    for (purpose, constants) in names.constants() {
        text += &format!("\n  ! {purpose}\n");
        for (name, value, doc) in constants {
            text += &comment("  ", &lines(&[doc])[..usize::from(!doc.is_empty())]);
            text += &format!("  integer(c_int32_t), parameter :: {name} = {value}\n");
        }
    }
    library.operators.iter().for_each(|exported| text += &operator(exported, &mut names));
    text += "\n  interface";
    library.functions.iter().for_each(|function| text += &interface(function, &mut names));
    text.extend(["  end interface\n", &ERROR_MESSAGE.replace("NAME", &names.lower("error_message"))]);
    names.check_distinct(str::to_lowercase)?;
    match names.all.iter().find(|name| name.len() > MAX_NAME) {
        Some(name) => Err(io::Error::other(format!("`{name}` has more than Fortran's {MAX_NAME} letters; shorten it"))),
        None => Ok(text),
    }
}

/// A preprocessor may run first, to which a backslash would join lines and `/*` start a comment.
fn comment(indent: &str, lines: &[String]) -> String {
    let defuse =
        |line: &String| line.replace("/*", "/ *").replace("??/", "?? /") + if line.ends_with('\\') { "." } else { "" };
    lines.iter().map(|line| format!("{indent}! {}", defuse(line)).trim_end().to_owned() + "\n").collect()
}

fn operator(operator: &Exported, names: &mut Names) -> String {
    let mut doc =
        [vec![format!("==== The operator `{}`", operator.name), String::new()], description(operator)].concat();
    let mut constants = vec![(names.upper(&format!("{}_CHECKSUM", operator.name)), operator.checksum)];
    doc.extend([String::new(), "Its bindings:".into()]);
    for member in &operator.members {
        doc.extend((member.kind.noun() != "parameter").then(|| format!("  {} {}", member.kind.noun(), member.name)));
        for part in &member.parts {
            let kind = if let PartKind::Real = part.kind { "reals" } else { "integers" };
            doc.push(format!("  {kind} {}({})", part.name, part.len));
            constants.extend(names.variants(operator, part).into_iter().map(|(name, place)| (name, place as i64)));
        }
    }
    let constants = constants
        .iter()
        .map(|(name, value)| format!("  integer(c_int64_t), parameter :: {name} = {value}_c_int64_t\n"));
    format!("\n{}{}", comment("  ", &doc), constants.collect::<String>())
}

fn interface(function: &Function, names: &mut Names) -> String {
    let name = names.lower(function.name);
    let listed: Vec<_> = function.arguments.iter().map(|&(name, _)| name).collect();
    let mut text = format!("\n{}", comment("    ", &lines(function.doc)));
    text += &format!("    integer(c_int32_t) function {name}( &\n        {}) &\n", listed.join(", "));
    text += &format!("        bind(c, name='{name}')\n      import\n");
    for (name, Type(item, passing)) in function.arguments {
        let item = match item {
            Item::Char => "character(kind=c_char)",
            Item::I8 => "integer(c_int8_t)",
            Item::I32 => "integer(c_int32_t)",
            Item::I64 => "integer(c_int64_t)",
            Item::F64 => "real(c_double)",
            Item::Address | Item::Handle(_) => "type(c_ptr)",
        };
        text += &match passing {
            Passing::Value => format!("      {item}, value :: {name}\n"),
            Passing::Input => format!("      {item}, intent(in) :: {name}(*)\n"),
            Passing::Output => format!("      {item}, intent(inout) :: {name}(*)\n"),
            Passing::Reference => format!("      {item}, intent(inout) :: {name}\n"),
        };
    }
    text + "    end function\n"
}
