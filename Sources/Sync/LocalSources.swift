import Model
import OS

/// The files and folders on this machine that a job reads, for `watch`.
package enum LocalSources {
  /// One whose placeholder has no value is left out; the job's own runs report that.
  package static func of(_ job: Job, in workplace: Workplace) -> [FileWatcher.Target] {
    let placeholders = Placeholders(workplace: workplace)
    let isTree: Bool = if case .mirror = job.work { true } else { false }
    return job.work.locations.compactMap { try? placeholders.fill($0) }.filter {
      !isTree || MirrorTool.isLocal($0)
    }
    .compactMap { Bodies.localPath($0, from: workplace.folder) }.map {
      FileWatcher.Target(owner: job.name, path: $0, isTree: isTree)
    }
  }
}
