import Model
import OS

extension Territory {
  /// The config's own check again, for a real path, since links may have changed since that was read.
  func checkIsOpen(_ path: String, to job: Job) throws(Failure) {
    guard let claim: Claim = obstacle(to: path, for: job, destination: path) else { return }
    throw Failure(
      .persist, .config, "writing \(path) would harm \(claim.description)",
      hint: "check the symbolic links on the way there")
  }
}
