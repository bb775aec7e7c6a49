import Fetch
import Model
import OS

/// A file to be kept: where it comes from, and where it goes.
struct Target: Sendable {
  let name: String
  let path: String
  var sha256: String?
  var access: Access = Access()

  /// For a dated file that isn't there yet: the last of its series, which new content is held against.
  var forerunner: String?

  func checkDigest(of arrival: Arrival) throws(Failure) {
    guard let sha256, sha256 != arrival.digest else { return }
    throw Failure(
      .validate, .data, "its SHA-256 is \(arrival.digest), not \(sha256)",
      hint: "the file or its digest may be out of date")
  }
}

/// A source's content, checked, and waiting beside its first target.
struct Arrival {
  let staged: StagedFile
  let digest: String
  let size: Int
  let validators: Validators

  /// As the server gave it.
  var mediaType: String?
}

/// What became of a target.
struct Placed {
  let name: String
  var record: FileRecord
  let size: Int
  /// Set if the target is to be replaced, until `commit` has done that.
  var replacement: (staged: StagedFile, path: String, isNew: Bool)?
}
