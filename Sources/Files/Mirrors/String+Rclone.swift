/// A file's name as rclone writes it.
extension String {
  /// Unlike `hashValue`, it tells two spellings of one accent apart.
  var bytesHash: Int { Array(utf8).hashValue }

  /// Its log can't carry a name that isn't UTF-8.
  var canBeToldToRclone: Bool { !unicodeScalars.contains("\u{fffd}") }

  /// The name on disk. rclone writes a control character as its picture, and a picture behind a quote.
  var fromRclone: String {
    var name = UnicodeScalarView()
    for scalar in unicodeScalars {
      guard (0x2401...0x241f).contains(scalar.value) || scalar == "␡" else {
        name.append(scalar)
        continue
      }
      let isQuoted: Bool = name.last == "‛"
      if isQuoted { name.removeLast() }
      name.append(isQuoted ? scalar : Unicode.Scalar(scalar == "␡" ? 0x7f : UInt8(scalar.value - 0x2400)))
    }
    return String(name)
  }
}
