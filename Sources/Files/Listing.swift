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

  let folder: ListedFolder
  private(set) var parcels: [Parcel] = []

  /// Every entry that isn't excluded. Those that can't be fetched are failed already.
  private(set) var items: [Item] = []

  /// `base` is where the manifest was found.
  init(_ entries: [Manifest.Entry], base: Place, for job: FileJob, in run: RunContext) throws {
    folder = try ListedFolder(of: job, holdsLinks: false)
    let access = try Access(job.rules.access)
    var parcelIndexes: [String: Int] = [:]
    var addresses: [String: String] = [:]
    for entry in entries {
      try run.stop.check()
      let written: String = entry.name ?? Listing.name(from: entry.url ?? "", base: base)
      let steps: [String] = ListedFolder.steps(of: written)
      var item = Item(
        name: written.hasPrefix("/") || steps.isEmpty ? written : steps.joined(separator: "/"),
        url: entry.url?.withoutPassword)
      guard !folder.isExcluded(item.name) else { continue }
      do {
        try ListedFolder.checkName(written)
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
          Target(name: item.name, path: "\(folder.path)/\(item.name)", sha256: entry.sha256, access: access))
      } catch {
        item.state = .failed
        item.message = (error as? Failure)?.message
      }
      items.append(item)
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
