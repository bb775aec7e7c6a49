import Model

/// A zone of the system's time zone database, such as `Europe/Berlin`.
package struct NamedZone: Sendable {
  private let path: String

  /// Nil if the database has no such zone.
  package init?(_ name: String) {
    path = (ThisProcess.environment["TZDIR"] ?? "/usr/share/zoneinfo") + "/" + name
    guard !name.contains("."), FileSystem.status(of: path)?.isRegular == true,
      (try? FileSystem.readBytes(path))?.starts(with: "TZif".utf8) == true
    else { return nil }
  }

  /// How far it is ahead of UTC at a moment. libc has one zone for all of a process's threads, so
  /// another process is asked.
  package func offset(at time: Instant, until stop: StopSignal) throws -> TimeSpan {
    let seconds: Int = Int(time.milliseconds).flooredQuotient(by: 1000)
    let date = Subprocess(
      .program(["date", "-d", "@\(seconds)", "+%FT%T"]), environment: ["TZ": ":" + path], folder: "/")
    var printed: [UInt8] = []
    _ = try date.run(until: stop, onStart: { _ in }, onOutput: { printed += $1 })
    guard let wall = Instant(iso: String(utf8: printed).trimmed) else {
      throw Refusal("`date` can't tell the time in \(path): \(String(utf8: printed).excerpt())")
    }
    return wall - Instant(milliseconds: Int64(seconds) * 1000)
  }
}
