import Fetch
import Formats
import HTTP
import Model
import OS
import Running

/// A manifest's entries as things to do: each source once, with the files that it fills.
struct Listing: Sendable {
  struct Parcel: Sendable {
    let place: Place
    var targets: [Target]
  }

  private(set) var parcels: [Parcel] = []

  /// Every entry that isn't excluded. Those that can't be fetched are failed already.
  private(set) var items: [Item] = []
  private let rules: FileRules
  private let exclusions: Exclusions
  private let job: Job
  private let territory: Territory
  private let realFolder: String

  /// `base` is where the manifest was found.
  init(_ entries: [Manifest.Entry], base: Place, for fileJob: FileJob, in run: RunContext) throws {
    rules = fileJob.rules
    exclusions = Exclusions(rules.exclude)
    job = fileJob.definition
    territory = fileJob.territory.refreshed()
    realFolder = FileSystem.realPath(rules.destination)
    try territory.checkIsOpen(realFolder, to: job)
    var parcelIndexes: [String: Int] = [:]
    var addresses: [String: String] = [:]
    for entry in entries {
      try run.stop.check()
      let written: String = entry.name ?? Listing.name(from: entry.url ?? "", base: base)
      let steps: [String] = written.utf8.split(separator: 47).map { String(utf8: $0) }.filter { $0 != "." }
      var item = Item(
        name: written.hasPrefix("/") || steps.isEmpty ? written : steps.joined(separator: "/"),
        url: entry.url?.withoutPassword)
      guard !isExcluded(item.name) else { continue }
      do {
        guard !written.hasPrefix("/"), !steps.isEmpty, !steps.contains(".."), !written.utf8.contains(0),
          !steps.contains(where: { $0.hasPrefix(".freshet-") })
        else {
          throw Failure(.validate, .data, "its name is empty, or leads out of the folder")
        }
        let place: Place = try Listing.place(of: entry, base: base, in: run)
        item.url = place.address.withoutPassword
        if let earlier: String = addresses[item.name] {
          guard earlier != place.address else { continue }
          item.name += " (entry \(items.count + 1))"
          throw Failure(.validate, .data, "an earlier entry has the same name")
        }
        addresses[item.name] = place.address
        let index: Int = parcelIndexes[place.address] ?? parcels.count
        parcelIndexes[place.address] = index
        if index == parcels.count { parcels.append(Parcel(place: place, targets: [])) }
        parcels[index].targets.append(
          Target(name: item.name, path: "\(rules.destination)/\(item.name)", sha256: entry.sha256))
      } catch {
        item.state = .failed
        item.message = (error as? Failure)?.message
      }
      items.append(item)
    }
  }

  func isExcluded(_ name: String) -> Bool { exclusions.excludes(name) }

  /// Throws unless the name is this job's to write or remove. `isKnown` says that the job has kept it before.
  func checkMayWrite(_ name: String, isKnown: Bool) throws(Failure) {
    try checkStaysInside(name)
    let path: String = (realFolder == "/" ? "/" : realFolder + "/") + name
    guard let claim: Territory.Claim = territory.obstacle(to: path, for: job, destination: realFolder),
      claim.role != .manifestFolder || (!isKnown && FileSystem.exists(path))
    else { return }
    throw Failure(
      .validate, .data, "it would overwrite \(claim.description)",
      hint: "`exclude` it, or choose another `folder`")
  }

  /// Throws if the way to a name leads through a symbolic link, which could point anywhere.
  func checkStaysInside(_ name: String) throws(Failure) {
    var path: String = rules.destination
    for step in name.utf8.split(separator: 47) {
      path += "/" + String(utf8: step)
      guard let status: FileStatus = FileSystem.status(of: path, following: false) else { return }
      guard status.isRegular || status.isFolder else {
        throw Failure(
          .validate, .data, "\(path) is a symbolic link or a special file, which is never written through")
      }
    }
  }

  /// A relative URL keeps its folders; any other gives its last part.
  private static func name(from reference: String, base: Place) -> String {
    let isWeb: Bool = reference.isWebAddress || base.url != nil
    let path: String = isWeb ? String(reference.prefix { $0 != "?" && $0 != "#" }).percentDecoded : reference
    return reference.urlScheme != nil || path.hasPrefix("/") || path.hasPrefix("../")
      ? (path.hasSuffix("/") ? "" : Path.name(of: path)) : path
  }

  /// A manifest on the web can name only what is on the web.
  private static func place(of entry: Manifest.Entry, base: Place, in run: RunContext) throws -> Place {
    let name: String = entry.name ?? ""
    if let url: URL = base.url {
      let reference: String =
        entry.url ?? name.split(separator: "/").map { String($0).percentEncoded }.joined(separator: "/")
      return .web(try WebFetch.follow(reference, from: url, as: "points"))
    }
    let reference: String = entry.url ?? "./" + name
    if reference.isWebAddress {
      return .web(try WebFetch.url(reference, parameters: [], placeholders: run.placeholders))
    }
    let folder: String = Path.parent(
      of: LocalFiles.path(of: base.address, from: run.environment.folder) ?? base.address)
    return .file(LocalFiles.path(of: reference, from: folder) ?? reference)
  }
}
