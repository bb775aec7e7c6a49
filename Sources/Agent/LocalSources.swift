import Fetch
import Model
import OS
import Running

/// The files and folders on this machine that a job reads, for `watch`.
enum LocalSources {
  /// One whose placeholder has no value is left out; the job's own runs report that.
  static func of(_ job: Job, in environment: RunEnvironment) -> [FileWatcher.Target] {
    let placeholders = Placeholders(in: environment.adapted(to: job))
    let isTree: Bool = job.work.readsTree
    let locations: [String] = job.work.locations.compactMap { try? placeholders.fill($0) }.filter {
      !isTree || MirrorTool.isLocal($0)
    }
    let named: [FileWatcher.Target] = locations.compactMap {
      LocalFiles.path(of: $0, from: environment.folder)
    }.map {
      FileWatcher.Target(owner: job.name, path: $0, isTree: isTree)
    }
    guard case .table = job.work else { return named }
    return named
      + locations.compactMap { LocalFiles.pattern($0, from: environment.folder) }.map {
        FileWatcher.Target(owner: job.name, matching: $0)
      }
  }
}
