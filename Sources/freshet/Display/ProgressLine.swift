import Agent
import Model
import Status

extension Activity {
  /// As `orders  fetch  12 pages, 3.3 MiB, 1.1 MiB/s, 40%, 5s left`.
  var line: Text {
    func share(_ done: Int, _ total: Int?) -> Double? {
      total.flatMap { $0 > 0 && done <= $0 ? Double(done) / Double($0) : nil }
    }
    let isFetching: Bool = progress.stage != .persist || progress.totalItems != nil
    let done: Double? =
      !isFetching
      ? nil
      : share(progress.items, progress.totalItems) ?? share(progress.records, progress.totalRecords)
        ?? share(progress.bytes, progress.totalBytes)
    let parts: [String?] = [
      progress.totalItems.map { "\(progress.items.grouped) of \($0.counted("item"))" }
        ?? (progress.items > 1 ? progress.items.counted("file") : nil),
      progress.pages > 1 ? progress.pages.counted("page") : nil,
      progress.records > 0 ? progress.records.counted("record") : nil,
      progress.bytes > 0 ? progress.bytes.asByteSize : nil,
      isFetching && progress.bytes > 0 && elapsed >= .seconds(1)
        ? (progress.bytes / Int(elapsed.milliseconds / 100) * 10).asByteSize + "/s" : nil,
      done.flatMap {
        $0 > 0 && $0 < 1 ? "\(Int($0 * 100))%, \((elapsed * ((1 - $0) / $0)).coarse) left" : nil
      } ?? "for \(elapsed.coarse)",
    ]
    return Text(job, .bold) + "  " + Text(progress.stage.rawValue, .cyan) + "  "
      + Text(parts.compactMap { $0 }.joined(separator: ", "))
  }
}
