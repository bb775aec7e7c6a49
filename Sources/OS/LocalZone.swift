import Model

/// The time zone of shown times, and of jobs that name no `timezone`.
package struct LocalZone {
  /// As `TZ` or `/etc/localtime` names it.
  package let name: String

  /// Set if libc doesn't know the name, in which case it takes UTC and says nothing.
  package let doubt: String?

  package static var current: LocalZone { LocalZone(variable: ThisProcess.environment["TZ"]) }

  package init(variable: String?) {
    guard let variable else {
      name = FileSystem.realPath("/etc/localtime").cut(at: "zoneinfo/")?.after ?? "the system's"
      doubt = nil
      return
    }
    let written = String(variable.trimmingPrefix(":"))
    let isKnown: Bool =
      ["", "UTC", "GMT"].contains(written) || Zone(named: written) != nil || LocalZone.isRule(written)
      || (written.hasPrefix("/") && FileSystem.exists(written))
    name = isKnown && !written.isEmpty ? written : "UTC"
    doubt =
      isKnown
      ? nil
      : "TZ=\(variable.excerpt()) is no time zone on this machine, so times are in UTC; write it like Asia/Tokyo, and install tzdata"
  }

  /// As `Asia/Tokyo, now 09:30 (+0900)`.
  package var summary: String { name + SystemClock.format(SystemClock.now(), as: ", now %H:%M (%z)") }

  /// POSIX's form, as in `EST5EDT` and `<+03>-3`.
  private static func isRule(_ text: String) -> Bool {
    let label: Int =
      text.hasPrefix("<") ? text.prefix { $0 != ">" }.count + 1 : text.prefix(while: \.isLetter).count
    return label >= 3 && text.dropFirst(label).drop { $0 == "+" || $0 == "-" }.first?.isNumber == true
  }
}
