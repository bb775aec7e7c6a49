import Dispatch
import Glibc
import Model

/// Reports changes to files and folders, through inotify. It watches the folders that hold them, so
/// a file that is replaced by a rename, or that isn't there yet, is seen too. Use it only on its queue.
package final class FileWatcher: @unchecked Sendable {  // The queue that it is made for guards the variables.
  package struct Target: Equatable, Sendable {
    package let owner: String
    package let path: String

    /// Whether it is a folder, in which anything at any depth counts.
    package let isTree: Bool

    /// Narrows a tree to what it matches.
    private var pattern: FilePattern?

    package init(owner: String, path: String, isTree: Bool = false) {
      (self.owner, self.path, self.isTree) = (owner, path, isTree)
    }

    package init(owner: String, matching pattern: FilePattern) {
      self.init(owner: owner, path: pattern.base, isTree: true)
      self.pattern = pattern
    }

    /// Whether a file or a folder in its tree counts. `root` is where its path leads.
    fileprivate func covers(_ real: String, isFolder: Bool, under root: String) -> Bool {
      guard let pattern, case let written = path + "/" + String(utf8: real.utf8.dropFirst(root.utf8.count))
      else { return true }
      return isFolder ? pattern.mayLead(through: written) : pattern.matches(written)
    }

    /// The folder that it is, or lies in.
    fileprivate var anchor: FileStatus.Identity? {
      FileSystem.status(of: isTree ? path : Path.parent(of: FileSystem.realPath(path)))?.identity
    }
  }

  /// Why a folder is watched: for one name in it, or, with none, for all that it holds.
  private struct Interest: Hashable {
    let target: Int
    let name: String?
  }

  private let file: File
  private let mask: UInt32
  private let report: (_ owners: Set<String>) -> Void
  private let complain: (String) -> Void
  private var targets: [Target] = []
  private var anchors: [Int: FileStatus.Identity] = [:]
  /// Where the path of each tree led when it was last followed.
  private var roots: [Int: String] = [:]
  private var watches: [Int32: (folder: String, interests: Set<Interest>)] = [:]
  private var source: (any DispatchSourceRead)?

  /// A folder that is left out of trees, since each run writes to it.
  package var ignored: String?

  private static let renaming: UInt32 = UInt32(
    IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF)

  /// Without `seesEachWrite`, a file counts as changed only once its writer has closed it.
  package init(
    on queue: DispatchQueue, seesEachWrite: Bool, report: @escaping (_ owners: Set<String>) -> Void,
    complain: @escaping (String) -> Void
  ) throws(SystemError) {
    file = try File(
      taking: inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC)), name: "a file watcher", action: "start")
    mask =
      FileWatcher.renaming | UInt32(IN_CLOSE_WRITE | IN_ONLYDIR | (seesEachWrite ? IN_MODIFY | IN_ATTRIB : 0))
    (self.report, self.complain) = (report, complain)
    source = file.whenReadable(on: queue) { [weak self] in self?.readEvents() }
  }

  deinit { source?.cancel() }

  package func watch(_ newTargets: [Target]) {
    targets = newTargets
    rebuild { _ in true }
  }

  /// Follows those of this owner's paths afresh that lead somewhere else by now.
  package func refresh(_ owner: String) {
    let moved: [Int] = targets.indices.filter {
      targets[$0].owner == owner && anchors[$0] != targets[$0].anchor
    }
    if !moved.isEmpty { rebuild(where: moved.contains) }
  }

  private func rebuild(where isDue: (_ target: Int) -> Bool) {
    watches = watches.mapValues { ($0.folder, $0.interests.filter { !isDue($0.target) }) }
    for index in targets.indices where isDue(index) { attach(index) }
    for (watch, entry) in watches where entry.interests.isEmpty {
      inotify_rm_watch(file.descriptor, watch)
      watches[watch] = nil
    }
  }

  /// A symbolic link can change at either end, and so can one on the way, as `current` does in a deploy.
  private func attach(_ index: Int) {
    let target: Target = targets[index]
    anchors[index] = target.anchor
    for var path in Set(FileSystem.steps(to: target.path)) {
      while path != "/", FileSystem.status(of: Path.parent(of: path))?.isFolder != true {
        path = Path.parent(of: path)
      }
      add(Path.parent(of: path), Interest(target: index, name: Path.name(of: path)))
    }
    roots[index] = target.isTree ? FileSystem.realPath(target.path) : nil
    if let root: String = roots[index] { addTree(root, for: index) }
  }

  private func addTree(_ root: String, for index: Int) {
    var folders: [String] = [root]
    while let folder: String = folders.popLast() {
      guard folder != ignored, covers(folder, isFolder: true, for: index),
        add(folder, Interest(target: index, name: nil))
      else { continue }
      folders += FileSystem.names(in: folder).map { "\(folder)/\($0)" }.filter {
        FileSystem.status(of: $0, following: false)?.isFolder == true
      }
    }
  }

  private func covers(_ path: String, isFolder: Bool, for index: Int) -> Bool {
    targets[index].covers(path, isFolder: isFolder, under: roots[index] ?? "")
  }

  @discardableResult private func add(_ folder: String, _ interest: Interest) -> Bool {
    let watch: Int32 = inotify_add_watch(file.descriptor, folder, mask)
    guard watch >= 0 else {
      if errno == ENOSPC {
        complain(
          "can't watch all of \(targets[interest.target].path); raise the sysctl fs.inotify.max_user_watches")
      }
      return false
    }
    watches[watch] = (folder, (watches[watch]?.interests ?? []).union([interest]))
    return true
  }

  private func readEvents() {
    var buffer: [UInt8] = Array(repeating: 0, count: 65_536)
    let count: Int = buffer.withUnsafeMutableBytes { (try? file.read(into: $0)) ?? 0 }
    var (offset, moved, touched): (Int, Set<Int>, Set<Int>) = (0, [], [])
    while offset + MemoryLayout<inotify_event>.size <= count {
      let event: inotify_event = buffer.withUnsafeBytes {
        $0.loadUnaligned(fromByteOffset: offset, as: inotify_event.self)
      }
      offset += MemoryLayout<inotify_event>.size
      let name: String = String(utf8: buffer[offset..<offset + Int(event.len)].prefix { $0 != 0 })
      offset += Int(event.len)
      func has(_ flags: Int32) -> Bool { event.mask & UInt32(flags) != 0 }
      if has(IN_Q_OVERFLOW) { (moved, touched) = (Set(targets.indices), Set(targets.indices)) }
      guard let watch: (folder: String, interests: Set<Interest>) = watches[event.wd] else { continue }
      if has(IN_IGNORED) { watches[event.wd] = nil }
      for interest in watch.interests where interest.name == nil || interest.name == name || name.isEmpty {
        guard
          interest.name != nil || name.isEmpty
            || covers("\(watch.folder)/\(name)", isFolder: has(IN_ISDIR), for: interest.target)
        else { continue }
        // A new file is still empty; its writes, or its closing, will follow.
        let isOnlyCreated: Bool =
          has(IN_CREATE)
          && FileSystem.status(of: "\(watch.folder)/\(name)", following: false).map {
            $0.isRegular && mask & UInt32(IN_MODIFY) == 0
          } == true
        if !isOnlyCreated { touched.insert(interest.target) }
        if interest.name != nil {
          if event.mask & (FileWatcher.renaming | UInt32(IN_IGNORED)) != 0 { moved.insert(interest.target) }
        } else if has(IN_ISDIR), has(IN_MOVED_FROM) {
          // A folder that leaves the tree would take its watches along.
          moved.insert(interest.target)
        } else if has(IN_ISDIR), has(IN_CREATE | IN_MOVED_TO) {
          addTree("\(watch.folder)/\(name)", for: interest.target)
        }
      }
    }
    if !moved.isEmpty { rebuild(where: moved.contains) }
    if !touched.isEmpty { report(Set(touched.map { targets[$0].owner })) }
  }
}
