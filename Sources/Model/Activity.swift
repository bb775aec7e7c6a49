/// What a session is doing.
package struct Activity: Sendable, JSONConvertible {
  package let job: String
  package let session: Int
  package let elapsed: TimeSpan
  package private(set) var progress: Progress

  package init(job: String, session: Int, elapsed: TimeSpan, progress: Progress) {
    self.job = job
    self.session = session
    self.elapsed = elapsed
    self.progress = progress
  }

  package init(json: JSON) {
    func count(_ name: String) -> Int { json[name].integer ?? 0 }
    self.init(
      job: json["job"].string ?? "", session: count("session"),
      elapsed: TimeSpan(seconds: json["seconds"].real ?? 0), progress: Progress())
    progress.stage = json["stage"].string.flatMap(Failure.Stage.init) ?? .fetch
    progress.requests = count("requests")
    progress.bytes = count("bytes")
    progress.pages = count("pages")
    progress.records = count("records")
    progress.items = count("items")
    progress.totalBytes = json["total_bytes"].integer
    progress.totalRecords = json["total_records"].integer
    progress.totalItems = json["total_items"].integer
  }

  package var json: JSON {
    JSON([
      "job": job, "session": session, "seconds": elapsed.seconds, "stage": progress.stage.rawValue,
      "requests": progress.requests,
      "bytes": progress.bytes, "pages": progress.pages, "records": progress.records, "items": progress.items,
      "total_bytes": progress.totalBytes, "total_records": progress.totalRecords,
      "total_items": progress.totalItems,
    ])
  }
}
