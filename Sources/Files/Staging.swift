import Model
import OS

/// The folder inside a job's own in which each file is written before it is renamed into place.
/// Whatever a crash leaves half written is thus in one known place.
struct Staging {
  static let name: String = ".freshet-staging"

  let path: String
  private let folder: String

  /// With a job's name where several may share the folder.
  init(in folder: String, of job: String? = nil) {
    self.folder = folder
    path = "\(folder)/\(Staging.name)\(job.map { "-" + $0.signature } ?? "")"
  }

  /// A mirror's own time and mode are the source's, and a change to them would look like work to do.
  func make() throws {
    try FileSystem.leavingNoMark(on: folder) { try FileSystem.makeFolder(path, private: true) }
  }

  func remove() {
    if FileSystem.status(of: path, following: false) != nil {
      FileSystem.leavingNoMark(on: folder) { FileSystem.removeTree(path) }
    }
  }
}
