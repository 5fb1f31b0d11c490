//! The loose XML of workunits and results, as a tree.
//!
//! The reader accepts unquoted attributes, text between elements and stray closing tags. The writer gives
//! well-formed XML with one element per line, because BOINC validators read line by line.

use std::fmt::{self, Display, Write};
use std::str::FromStr;

use quick_xml::Reader;
use quick_xml::escape::{escape, partial_escape, unescape};
use quick_xml::events::{BytesStart, Event};

use crate::error::InputError;

/// Real headers nest six deep.
const MAX_DEPTH: usize = 32;
const MAX_ATTRIBUTES: usize = 32;
/// The limit on elements and attributes together. A result with the most signals allowed has up to 2.4
/// million.
const MAX_NODES: usize = 3_000_000;
/// The root element must open within this many bytes of the file's start.
pub(crate) const START_BYTES: usize = 1 << 16;

/// An element with either text or children.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Element>,
}

/// A parsed text, of which only the first element is read.
pub(crate) struct Document {
    pub root: Element,
    /// Whether the root has its closing tag.
    pub closed: bool,
}

/// Reads the first element of `text`. Only that element itself may be left open.
pub(crate) fn parse(text: &str) -> Result<Document, InputError> {
    if has_too_many_nodes(text) {
        return Err(inside(&[], format!("over the limit of {MAX_NODES} elements and attributes")));
    }
    let mut reader = loose_reader(text);
    let mut open: Vec<Element> = Vec::new();
    loop {
        let event = reader.read_event().map_err(|error| inside(&open, cause_of(&error)))?;
        let content = match event {
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(inside(&open, format!("elements nest over {MAX_DEPTH} deep")));
            }
            Event::Start(tag) => {
                open.push(Element::from_tag(&tag).map_err(|cause| inside(&open, cause))?);
                continue;
            }
            Event::End(tag) if open.last().is_some_and(|last| last.name != tag.name().as_ref()) => {
                let name = tag.name();
                if open.iter().any(|element| element.name == name.as_ref()) {
                    return Err(inside(&open, format!("still open at </{}>", name.as_ref())));
                }
                // Version 8 closes an empty list without having opened it.
                continue;
            }
            Event::End(_) | Event::Eof => {
                let closed = matches!(event, Event::End(_));
                if !closed && open.len() > 1 {
                    return Err(inside(&open, "the file ends inside this element"));
                }
                let mut element = open.pop().ok_or_else(|| inside(&open, "there is no element"))?;
                element.children.shrink_to_fit();
                match open.last_mut() {
                    Some(parent) => parent.children.push(element),
                    None => return Ok(Document { root: element, closed }),
                }
                continue;
            }
            Event::Text(text) => text.xml10_content().into_owned(),
            Event::CData(text) => text.xml10_content().into_owned(),
            Event::GeneralRef(name) => unescaped(&format!("&{};", &*name)),
            _ => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text.push_str(&content);
        }
    }
}

fn loose_reader(text: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().check_end_names = false;
    reader.config_mut().allow_unmatched_ends = true;
    reader
}

/// Counts the nodes without building the tree, so that refusing a huge input is quick and takes no memory.
fn has_too_many_nodes(text: &str) -> bool {
    let mut reader = loose_reader(text);
    let mut nodes = 0;
    while nodes <= MAX_NODES {
        match reader.read_event() {
            Ok(Event::Start(tag)) => nodes += 1 + tag.html_attributes().take(MAX_ATTRIBUTES).count(),
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
    true
}

/// The name of the first element. Only the first [`START_BYTES`] are looked at.
pub(crate) fn root_name(bytes: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(START_BYTES)]);
    let mut reader = Reader::from_str(&start);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => return Some(tag.name().as_ref().to_owned()),
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// The message of an XML error's source, because the error itself names only a category.
fn cause_of(error: &quick_xml::Error) -> String {
    std::error::Error::source(error).unwrap_or(error).to_string()
}

/// Refuses a name that XML does not allow, because a header that we read is written again in the result.
fn checked_name(name: &str) -> Result<String, String> {
    let is_name = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_alphanumeric() || "_-.:".contains(character));
    if is_name { Ok(name.to_owned()) } else { Err(format!("{} is not the name of a tag", quoted(name))) }
}

/// Quotes a text for an error message, and keeps only its start because it may be of any length.
fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}

/// An error in the innermost of the open elements.
fn inside(open: &[Element], cause: impl Display) -> InputError {
    InputError::new(open.last().map_or("content", |element| &element.name), cause.to_string())
}

/// Replaces XML entities. Version 8 escapes nothing, so an `&` that starts no entity is plain text.
fn unescaped(text: &str) -> String {
    unescape(text).unwrap_or(text.into()).into_owned()
}

impl Element {
    pub fn leaf(name: &str, value: impl Display) -> Self {
        Self { name: name.to_owned(), text: value.to_string(), ..Self::default() }
    }

    pub fn parent(name: &str, children: impl IntoIterator<Item = Element>) -> Self {
        Self { name: name.to_owned(), children: children.into_iter().collect(), ..Self::default() }
    }

    fn from_tag(tag: &BytesStart) -> Result<Self, String> {
        let mut element = Self { name: checked_name(tag.name().as_ref())?, ..Self::default() };
        for attribute in tag.html_attributes() {
            if element.attributes.len() == MAX_ATTRIBUTES {
                return Err(format!("a tag has over {MAX_ATTRIBUTES} attributes"));
            }
            let attribute = attribute.map_err(|error| error.to_string())?;
            element.attributes.push((checked_name(attribute.key.as_ref())?, unescaped(&attribute.value)));
        }
        Ok(element)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The child of this name, if any. Fails if there are two with different content.
    pub fn optional(&self, name: &str) -> Result<Option<&Element>, InputError> {
        let mut found = self.children.iter().filter(|child| child.name == name);
        let first = found.next();
        if found.any(|other| Some(other) != first) {
            return Err(self.child_error(name, "given twice, with different content"));
        }
        Ok(first)
    }

    pub fn child(&self, name: &str) -> Result<&Element, InputError> {
        self.optional(name)?.ok_or_else(|| self.child_error(name, "missing"))
    }

    /// Every element at the end of a path of names.
    pub fn descendants_mut(&mut self, path: &[&str]) -> Vec<&mut Element> {
        let Some((name, rest)) = path.split_first() else {
            return vec![self];
        };
        let matching = self.children.iter_mut().filter(|child| child.name == *name);
        matching.flat_map(|child| child.descendants_mut(rest)).collect()
    }

    /// The finite number in a child.
    pub fn number(&self, name: &str) -> Result<f64, InputError> {
        let text = self.child(name)?.text.trim();
        f64::from_str(text).ok().filter(|value| value.is_finite()).ok_or_else(|| {
            let hint = if text.contains(',') { " (use a decimal point, and no commas)" } else { "" };
            self.child_error(name, format!("{} is not a finite number{hint}", quoted(text)))
        })
    }

    /// The whole number in a child.
    pub fn count(&self, name: &str) -> Result<usize, InputError> {
        let value = self.number(name)?;
        if value.fract() != 0.0 || !(0.0..=f64::from(u32::MAX)).contains(&value) {
            return Err(self.child_error(name, format!("{value} is not a whole number from 0 to 2^32")));
        }
        Ok(value as usize)
    }

    /// An error in the child of this name.
    pub fn child_error(&self, name: &str, cause: impl Into<String>) -> InputError {
        InputError::new(format!("{}/{name}", self.name), cause)
    }

    fn write(&self, out: &mut impl Write, indent: usize) -> fmt::Result {
        let name = &self.name;
        write!(out, "{:indent$}<{name}", "")?;
        for (key, value) in &self.attributes {
            write!(out, " {key}=\"{}\"", escape(value.as_str()))?;
        }
        if self.children.is_empty() {
            // A `length` attribute counts white space too, so such a text is not trimmed.
            let counted = self.attribute("length").is_some();
            let text = if counted { &self.text } else { self.text.trim() };
            return writeln!(out, ">{}</{name}>", partial_escape(text));
        }
        writeln!(out, ">")?;
        for child in &self.children {
            child.write(out, indent + 2)?;
        }
        writeln!(out, "{:indent$}</{name}>", "")
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(out, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_input_is_written_back_well_formed() {
        let text = "<a># remark\n<b length=3 e='x'>1,2</b><!-- c --></list><c> R&D &lt; </c></a>";
        let written = parse(text).unwrap().root.to_string();
        assert_eq!(written, "<a>\n  <b length=\"3\" e=\"x\">1,2</b>\n  <c>R&amp;D &lt;</c>\n</a>\n");
    }

    #[test]
    fn only_the_root_may_stay_open() {
        assert!(!parse("<a><b>1</b>").unwrap().closed);
        assert_eq!(parse("<a><b>1").err().unwrap().field, "b");
    }
}
