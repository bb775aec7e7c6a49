import CZones
import Glibc
import Model

extension Zone {
  /// This machine's, by `TZ` or `/etc/localtime`.
  package static let local: Zone = Zone(name: nil) { time, pattern in
    SystemClock.format(time, as: pattern)
  } offset: { time in
    var seconds: time_t = time.wholeSeconds
    var parts = tm()
    localtime_r(&seconds, &parts)
    return .seconds(Int64(parts.tm_gmtoff))
  }

  /// One of the system's time zone database, such as `Europe/Berlin`. Nil if that has no such zone.
  package init?(named name: String) {
    let path: String = (ThisProcess.environment["TZDIR"] ?? "/usr/share/zoneinfo") + "/" + name
    guard name == "UTC" || !name.contains(".") && FileSystem.status(of: path)?.isRegular == true,
      freshet_zone_exists(name) != 0
    else { return nil }
    self.init(name: name) { time, pattern in
      SystemClock.text(for: pattern) { freshet_zone_format(name, time.wholeSeconds, pattern, $0, $1) }
    } offset: {
      .seconds(Int64(freshet_zone_offset(name, $0.wholeSeconds)))
    }
  }
}
