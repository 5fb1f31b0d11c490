//! For tests: compares the host's declarations of kernels and structures with those in OpenCL C sources.
//!
//! It reads only the plain forms that `kernels/` uses: `KERNEL name(parameters)` and
//! `typedef struct { fields } Name;`. It needs no device.

/// A kernel as the host declares it.
pub(crate) struct Signature {
    pub kernel: &'static str,
    pub parameters: Vec<(&'static str, Type)>,
}

/// A Rust type, described as OpenCL C would declare it.
pub(crate) struct Type {
    /// The name of the scalar, vector or structure, without any pointer or array around it.
    name: &'static str,
    /// What a declaration has before and after the variable's name.
    prefix: String,
    suffix: String,
    /// The size of that scalar, vector or structure on the host.
    bytes: usize,
    /// Its alignment on a device.
    alignment: usize,
    /// Empty unless it is a structure.
    fields: Vec<Field>,
}

/// A field of a structure, with its offset on the host.
pub(crate) struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub of_type: Type,
}

impl Type {
    /// A scalar or a vector. OpenCL aligns each to its size.
    pub fn built_in(name: &'static str, bytes: usize) -> Self {
        let prefix = format!("{name} ");
        let suffix = String::new();
        Self { name, prefix, suffix, bytes, alignment: bytes, fields: Vec::new() }
    }

    pub fn structure(name: &'static str, bytes: usize, fields: Vec<Field>) -> Self {
        let alignment = fields.iter().map(|field| field.of_type.alignment).fold(1, usize::max);
        Self { alignment, fields, ..Self::built_in(name, bytes) }
    }

    pub fn array(self, length: usize) -> Self {
        Self { suffix: format!("[{length}]{}", self.suffix), ..self }
    }

    pub fn pointer(self, is_writable: bool) -> Self {
        Self {
            prefix: format!("__global {}{}*", if is_writable { "" } else { "const " }, self.prefix),
            ..self
        }
    }

    fn declare(&self, variable: &str) -> String {
        format!("{}{variable}{}", self.prefix, self.suffix)
    }
}

/// Source text to compare with. An error names the first parameter or field that differs.
pub(crate) struct Declarations(String);

impl Declarations {
    /// `constants` are those that give the lengths of arrays.
    pub fn new(source: &str, constants: &[(&str, usize)]) -> Self {
        let code = source.lines().map(|line| line.split_once("//").map_or(line, |(code, _comment)| code));
        let mut text = code.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
        for (name, value) in constants {
            text = text.replace(&format!("[{name}]"), &format!("[{value}]"));
        }
        Self(text)
    }

    /// Panics unless these are all the kernels in a folder of `kernels/`, each as the host declares it.
    pub fn check_folder(folder: &str, constants: &[(&str, usize)], signatures: &[Signature]) {
        let files = std::fs::read_dir(format!("{}/kernels/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let source: String =
            files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        assert_eq!(source.matches("\nKERNEL ").count(), signatures.len());
        let source = Self::new(&source, constants);
        for kernel in signatures {
            source.check_kernel(kernel).unwrap();
        }
    }

    /// Compares a kernel's parameters, and every structure that they mention.
    pub fn check_kernel(&self, Signature { kernel, parameters }: &Signature) -> Result<(), String> {
        let in_source = self.parameters(kernel).ok_or(format!("the source has no kernel {kernel}"))?;
        let declared = parameters.iter().map(|(name, of_type)| of_type.declare(name));
        let on_host: Vec<_> = ["uint2 grid_offset".to_owned()].into_iter().chain(declared).collect();
        compare(&format!("kernel {kernel}, argument"), &on_host, &in_source)?;
        parameters.iter().try_for_each(|(_, of_type)| self.check_type(of_type))
    }

    /// Compares a structure's fields. The host's structures have no padding, so the offsets agree too if
    /// a device needs none either.
    pub fn check_type(&self, Type { name, bytes, alignment, fields, .. }: &Type) -> Result<(), String> {
        if fields.is_empty() {
            return Ok(());
        }
        let in_source = self.fields(name).ok_or(format!("the source has no struct {name}"))?;
        let on_host: Vec<_> = fields.iter().map(|field| field.of_type.declare(field.name)).collect();
        compare(&format!("struct {name}, field"), &on_host, &in_source)?;
        if let Some(field) = fields.iter().find(|field| field.offset % field.of_type.alignment != 0) {
            return Err(format!(
                "struct {name}: OpenCL puts padding before {}, and Rust does not",
                field.name
            ));
        }
        if bytes % alignment != 0 {
            return Err(format!("struct {name}: OpenCL puts padding at the end, and Rust does not"));
        }
        fields.iter().try_for_each(|field| self.check_type(&field.of_type))
    }

    /// A kernel's parameters, without the qualifiers that make no difference to the host.
    fn parameters(&self, kernel: &str) -> Option<Vec<String>> {
        let (_, after_name) = self.0.split_once(&format!("KERNEL {kernel}("))?;
        let (list, _) = after_name.split_once(')')?;
        let plain = |text: &str| {
            text.trim_start_matches("volatile ").trim_start_matches("const ").replace("restrict ", "")
        };
        Some(list.split(", ").map(plain).collect())
    }

    /// A structure's fields, each with its own type: `uint a, b;` gives `uint a` and `uint b`.
    fn fields(&self, name: &str) -> Option<Vec<String>> {
        let (before_name, _) = self.0.split_once(&format!("}} {name};"))?;
        let (_, body) = before_name.rsplit_once("typedef struct {")?;
        let mut fields = Vec::new();
        for statement in body.trim().split_terminator(';') {
            let (of_type, names) = statement.trim().split_once(' ')?;
            fields.extend(names.split(", ").map(|name| format!("{of_type} {name}")));
        }
        Some(fields)
    }
}

fn compare(what: &str, on_host: &[String], in_source: &[String]) -> Result<(), String> {
    let count = on_host.len().max(in_source.len());
    let Some(index) = (0..count).find(|&index| on_host.get(index) != in_source.get(index)) else {
        return Ok(());
    };
    let quote =
        |list: &[String]| list.get(index).map_or("nothing".to_owned(), |declared| format!("`{declared}`"));
    Err(format!("{what} {index}: Rust has {}, but the source has {}", quote(on_host), quote(in_source)))
}

mod tests {
    use super::*;

    const SOURCE: &str = "
        typedef struct {
            uint first, counts[COUNT];  // a comment, with a comma
            float2 gain;
        } Rules;
        KERNEL scale(const uint2 grid_offset,
                     const Rules rules, __global const float *input, volatile __global float *output) {}";

    /// Checks `source` against what the host would declare for [`SOURCE`] if `COUNT` is `count`.
    fn check(source: &str, count: usize) -> Result<(), String> {
        let uint = || Type::built_in("uint", 4);
        let float = || Type::built_in("float", 4);
        let fields = vec![
            Field { name: "first", offset: 0, of_type: uint() },
            Field { name: "counts", offset: 4, of_type: uint().array(count) },
            Field { name: "gain", offset: 4 + 4 * count, of_type: Type::built_in("float2", 8) },
        ];
        let rules = Type::structure("Rules", 12 + 4 * count, fields);
        let parameters =
            vec![("rules", rules), ("input", float().pointer(false)), ("output", float().pointer(true))];
        Declarations::new(source, &[("COUNT", count)])
            .check_kernel(&Signature { kernel: "scale", parameters })
    }

    #[test]
    fn each_kind_of_mismatch_is_named() {
        assert_eq!(check(SOURCE, 3), Ok(()));
        let edits = [
            ("*input", "*other", "kernel scale, argument 2: Rust has `__global const float *input`, but"),
            ("const float *", "float *", "the source has `__global float *input`"),
            ("*output", "*output, const uint more", "argument 4: Rust has nothing"),
            ("first, counts[COUNT]", "counts[COUNT], first", "struct Rules, field 0"),
            ("[COUNT]", "[5]", "the source has `uint counts[5]`"),
            ("float2 gain", "ulong gain", "struct Rules, field 2"),
            ("scale", "shift", "no kernel scale"),
        ];
        for (old, new, complaint) in edits {
            let error = check(&SOURCE.replace(old, new), 3).unwrap_err();
            assert!(error.contains(complaint), "{error}");
        }
        assert!(check(SOURCE, 2).unwrap_err().contains("padding before gain"));
    }
}
