import Formats
import Model

/// What rclone can tell two files of one size apart by, between a job's two ends.
struct RemoteTraits {
  /// Of the coarser end.
  private var tickNanoseconds: Double = 0
  private(set) var sharesChecksums: Bool = true

  var hasExactTimes: Bool { tickNanoseconds < 1e9 }

  /// A remote without them, such as plain WebDAV, still lists when each file came.
  var hasTimes: Bool { tickNanoseconds < 1e15 }

  init(of ends: MirrorEnds, askedBy call: RcloneCall, adding options: [String]) throws {
    var shared: Set<String>?
    for remote in [ends.source, ends.destination] where !MirrorTool.isLocal(remote) {
      let features: JSON = try call.answer(to: "backend", ["features"] + options + ["--", remote])
      tickNanoseconds = max(tickNanoseconds, features["Precision"].real ?? 0)
      let checksums: Set<String> = Set(features["Hashes"].elements.map(\.text))
      shared = checksums.intersection(shared ?? checksums)
    }
    sharesChecksums = shared?.isEmpty != true
  }

  /// Whether the job has said itself how files are compared. rclone is asked, since an option has many spellings.
  func areOverruled(in call: RcloneCall) throws -> Bool {
    let options: JSON = try call.answer(to: "rc", ["--loopback", "--", "options/get"])["main"]
    return (["SizeOnly", "UpdateOlder"] + (sharesChecksums ? ["CheckSum"] : [])).contains {
      options[$0].text == "true"
    }
  }
}
