import Model
import OS
import Status

/// Results go to stdout; progress, warnings and errors to stderr.
struct Console: Sendable {
  static let results: Console = Console(.standard)
  static let messages: Console = Console(.errors)

  let stream: OutputStream
  let usesColour: Bool

  private init(_ stream: OutputStream) {
    self.stream = stream
    usesColour =
      stream.isTerminal && ThisProcess.environment["NO_COLOR", default: ""].isEmpty
      && ThisProcess.environment["TERM"] != "dumb"
  }

  func print(_ line: Text) { print(lines: [line]) }
  func print(lines: [Text]) { stream.write(lines.map { $0.rendered(inColour: usesColour) + "\n" }.joined()) }

  /// JSON allows some codes raw that a terminal would act on, so those are escaped too.
  func print(json: some JSONConvertible, onOneLine: Bool = false) {
    let scalars: [String] = (onOneLine ? json.json.text : json.json.prettyText).unicodeScalars.map {
      $0.steersDisplay && $0 != "\n"
        ? "\\u" + UInt8($0.value >> 8).hex + UInt8($0.value & 0xff).hex : String($0)
    }
    stream.write(scalars.joined() + "\n")
  }

  static func complain(_ message: String, hint: String? = nil) {
    messages.print(
      lines: [Text("freshet: ", .red) + Text(message)]
        + (hint.map { [Text("  hint: ", .dim) + Text($0)] } ?? []))
  }

  static func warn(_ message: String) { messages.print(Text("warning: ", .yellow) + Text(message)) }
}
