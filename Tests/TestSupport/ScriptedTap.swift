import Formats
import Model

/// A Singer tap that sends what a test has scripted, and keeps what it was given in `seen`.
extension Project {
  private static let tapScript = """
    #!/bin/bash
    case "$*" in
      --about) test -e sdk && echo "Name: tap" ; exit ;;
      *--discover) test -e catalog.json && exec cat catalog.json ;;
    esac
    rm -rf seen; mkdir seen; echo "$*" > seen/arguments
    while [ $# -gt 1 ]; do cp -p "$2" "seen/${1#--}"; [ "$1" = --config ] && config=$2; shift 2; done
    cat messages
    . ./afterwards
    """

  /// One job, `j`. Each stream is its name and the inside of its catalog entry; with none the tap has no catalog.
  package convenience init(tap keys: String = "", streams: KeyValuePairs<String, String>, isSDK: Bool = false)
    throws
  {
    try self.init(files: ["tap": Project.tapScript, "messages": "", "afterwards": ""])
    try shell("chmod +x tap")
    try define(tap: keys)
    if isSDK { try write("sdk", "") }
    if !streams.isEmpty { try offer(streams) }
  }

  package func define(tap keys: String) throws {
    try write("freshet.yaml", "jobs:\n  j: {tap: ./tap, \(keys)}\n")
  }

  package func offer(_ streams: KeyValuePairs<String, String>) throws {
    let entries = streams.map { name, rest in
      #"{"tap_stream_id":"\#(name)","stream":"\#(name)","schema":{"properties":{"id":{},"v":{}}}\#(rest.isEmpty ? "" : "," + rest)}"#
    }
    try write("catalog.json", #"{"streams":[\#(entries.joined(separator: ","))]}"#)
  }

  @discardableResult package func tap(
    _ messages: [String]..., then script: String = "", options: RunOptions = RunOptions()
  ) throws -> Outcome {
    try write("messages", messages.joined().map { $0 + "\n" }.joined())
    try write("afterwards", script)
    return try sync("j", options)
  }

  /// The `config`, `catalog`, `properties` or `state` of the last run; null if it got none.
  package func given(_ file: String) -> JSON {
    (try? read("seen/" + file)).flatMap { JSON(parsing: $0.utf8) } ?? .null
  }
}

package enum Singer {
  package static func schema(_ stream: String, key: String = "id", more: String = "") -> [String] {
    [
      #"{"type":"SCHEMA","stream":"\#(stream)","schema":{"properties":{"id":{},"v":{}\#(more)}},"key_properties":[\#(key.isEmpty ? "" : key.json.text)]}"#
    ]
  }

  package static func records(_ stream: String, _ ids: some Sequence<Int>, v: Int = 0, version: Int? = nil)
    -> [String]
  {
    ids.map {
      #"{"type":"RECORD","stream":"\#(stream)","record":{"id":\#($0),"v":\#(v)}\#(version.map { #","version":\#($0)"# } ?? "")}"#
    }
  }

  package static func record(_ stream: String, _ json: String) -> [String] {
    [#"{"type":"RECORD","stream":"\#(stream)","record":\#(json)}"#]
  }
  package static func state(_ json: String) -> [String] { [#"{"type":"STATE","value":\#(json)}"#] }
  package static func bookmark(_ stream: String, _ at: Int) -> [String] {
    state(#"{"bookmarks":{"\#(stream)":{"at":\#(at)}}}"#)
  }
  package static func activate(_ stream: String, _ version: Int) -> [String] {
    [#"{"type":"ACTIVATE_VERSION","stream":"\#(stream)","version":\#(version)}"#]
  }
}
