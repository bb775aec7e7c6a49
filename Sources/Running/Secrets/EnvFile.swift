import Model
import OS

/// `NAME=value` lines, with comments, quotes and `export` as a shell would take them. Nothing in a
/// value is expanded.
package enum EnvFile {
  private static let single: UInt8 = UInt8(ascii: "'")
  private static let double: UInt8 = UInt8(ascii: "\"")
  private static let backslash: UInt8 = UInt8(ascii: "\\")

  /// Empty if there is no such file.
  package static func read(_ path: String) throws(Failure) -> [String: String] {
    do {
      return try parse(String(utf8: FileSystem.readBytes(path)), path: path)
    } catch let error as SystemError {
      guard error.isMissingFile else { throw Failure(.fetch, .config, error.description, hint: error.hint) }
      return [:]
    } catch {
      throw error as? Failure ?? Failure(.fetch, .config, "can't read \(path)")
    }
  }

  package static func parse(_ text: String, path: String) throws(Failure) -> [String: String] {
    var variables: [String: String] = [:]
    var lines: ArraySlice<String> = String(text.unicodeScalars.drop { $0 == "\u{feff}" }).lines[...]
    while let line: String = lines.popFirst() {
      let number: Int = lines.startIndex
      guard let first: UInt8 = line.trimmed.utf8.first, first != UInt8(ascii: "#") else { continue }
      // The line itself is never quoted: it may hold a secret.
      guard let pair: (before: String, after: String) = line.cut(at: "="),
        let name: String = name(in: pair.before)
      else {
        throw Failure(
          .fetch, .config, "\(path):\(number): not a NAME=value line", hint: "mend it, or start it with #")
      }
      guard let value: String = value(Array(pair.after.utf8), continuingOn: &lines), !value.utf8.contains(0)
      else {
        throw Failure(
          .fetch, .config, "\(path):\(number): the value of \(name) can't be read",
          hint: #"put all of it in one pair of single quotes, with '\'' for a ' inside"#)
      }
      variables[name] = value
    }
    return variables
  }

  private static func name(in text: String) -> String? {
    let words: [String] = text.utf8.split(whereSeparator: \.isSpace).map { String(utf8: $0) }
    guard let name: String = words.last, words == [name] || words == ["export", name] else { return nil }
    return Template.isVariableName(name) ? name : nil
  }

  /// One that starts with no quote is taken as it is written, up to a comment.
  private static func value(_ written: [UInt8], continuingOn lines: inout ArraySlice<String>) -> String? {
    let start: ArraySlice<UInt8> = written.drop(while: \.isSpace)
    guard start.first != single, start.first != double else { return word(start, continuingOn: &lines) }
    let comment: Int? = written.indices.dropFirst().first {
      written[$0] == UInt8(ascii: "#") && written[$0 - 1].isSpace
    }
    return String(utf8: written[..<(comment ?? written.count)]).trimmed
  }

  /// A shell's word. Nil if a quote stays open, or if a shell would do more than assign it.
  private static func word(_ start: ArraySlice<UInt8>, continuingOn lines: inout ArraySlice<String>)
    -> String?
  {
    var rest: ArraySlice<UInt8> = start
    var value: [UInt8] = []
    var quote: UInt8?
    while true {
      if quote == nil, rest.first.map({ $0.isSpace || $0 == UInt8(ascii: ";") }) != false {
        let after: UInt8? = rest.drop(while: \.isSpace).trimmingPrefix(";".utf8).first { !$0.isSpace }
        return after == nil || after == UInt8(ascii: "#") ? String(utf8: value) : nil
      }
      let byte: UInt8? = rest.popFirst()
      guard let byte, byte != backslash || quote == single || !rest.isEmpty else {
        // The line has ended: inside a quote, or at a backslash that joins it to the next.
        guard let next: String = lines.popFirst() else { return nil }
        if byte == nil { value.append(10) }
        rest = Array(next.utf8)[...]
        continue
      }
      if byte == quote {
        quote = nil
      } else if quote == nil, byte == single || byte == double {
        quote = byte
      } else if quote == nil, "$`&|<>()".utf8.contains(byte) {
        return nil
      } else if byte == backslash, quote != single, let next: UInt8 = rest.first,
        quote == nil || #""\$`n"#.utf8.contains(next)
      {
        rest.removeFirst()
        value.append(quote == double && next == UInt8(ascii: "n") ? 10 : next)
      } else {
        value.append(byte)
      }
    }
  }
}
