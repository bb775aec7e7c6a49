import Fetch
import HTTP
import Model
import OS
import Running

/// One source of a manifest, on its way to the files that it fills.
struct ParcelTransfer {
  typealias Report = [(name: String, result: Result<Fate, any Error>)]

  enum Fate {
    case placed(Placed)

    /// Whatever is there stays. The text says why.
    case skipped(String)
  }

  private let source: Place
  private let transfer: FileTransfer

  /// The targets that are settled, and those that wait for the arrival.
  private var report: Report = []
  private var waiting: [Target] = []
  private var arrival: Arrival?

  /// Downloads the source, unless every target is known to be up to date.
  init(_ parcel: Listing.Parcel, of listing: Listing, with transfer: FileTransfer, in run: RunContext) throws
  {
    source = parcel.place
    self.transfer = transfer
    try run.stop.check()
    for target in parcel.targets {
      do {
        try listing.folder.checkMayWrite(target.name, isKnown: transfer.kept.records[target.name] != nil)
        if let record: FileRecord = try transfer.vouchedRecord(of: target, from: source, in: run) {
          settle(target, as: record)
        } else {
          waiting.append(target)
        }
      } catch let failure as Failure {
        report.append((target.name, .failure(failure)))
      }
    }
    do {
      try run.stage(.fetch) {
        do {
          try download(in: run)
        } catch let error as StatusError where transfer.fetch.ignores(error) {
          report += waiting.map { ($0.name, .success(.skipped(error.asNoNews))) }
        }
      }
    } catch {
      report += waiting.map { ($0.name, .failure(error)) }
    }
    if transfer.rules.filter != nil { awaitFilter(in: run) }
  }

  /// Filters the arrival, and readies it to take each target's place.
  func place(in run: RunContext) -> Report {
    guard let arrival else { return report }
    return report
      + waiting.enumerated().map { index, target in
        let isLast: Bool = index == waiting.count - 1
        let result: Result<Fate, any Error> = Result {
          try run.stage(.persist) {
            .placed(try transfer.place(arrival, from: source, at: target, takes: isLast, in: run))
          }
        }
        return (target.name, result)
      }
  }

  private mutating func download(in run: RunContext) throws {
    guard let last: Target = waiting.last else { return }
    let intact: [FileRecord] = try waiting.compactMap { try transfer.intactRecord(of: $0, in: run) }
    let isAllAlike: Bool =
      intact.count == waiting.count && intact.allSatisfy { $0.sourceDigest == intact[0].sourceDigest }
    arrival = try transfer.receive(from: source, for: last, unless: isAllAlike ? intact.last : nil, in: run)
    if arrival == nil { for (target, record) in zip(waiting, intact) { settle(target, as: record) } }
  }

  private func awaitFilter(in run: RunContext) {
    guard let arrival else { return }
    // Thousands may wait, which is more than a process can keep open.
    arrival.staged.close()
    for target in waiting {
      var item = Item(name: target.name, state: .downloaded, url: source.address.withoutPassword)
      item.bytes = arrival.size
      item.sha256 = arrival.digest
      run.report(item)
    }
  }

  private mutating func settle(_ target: Target, as record: FileRecord) {
    let size: Int = FileSystem.status(of: target.path)?.size ?? 0
    report.append((target.name, .success(.placed(Placed(name: target.name, record: record, size: size)))))
  }
}
