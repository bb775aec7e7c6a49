import Bytes
import HTTP
import Model
import Running

/// Where a successful reply's body goes.
package protocol BodySink: AnyObject {
  /// Added to each attempt, as when a download is resumed.
  var requestHeaders: [Header] { get }

  /// A body begins. Whatever an earlier attempt delivered is void, unless this reply continues it.
  func begin(_ response: Response) throws
  func receive(_ bytes: UnsafeRawBufferPointer) throws
}

extension Spool: BodySink {
  package var requestHeaders: [Header] { [] }

  package func begin(_ response: Response) { removeAll() }
  package func receive(_ bytes: UnsafeRawBufferPointer) throws { try append(bytes) }
}

/// Takes one reply as it arrives: counts it, holds it to `max_size`, and hands it to its sink.
final class Intake {
  /// An error page could go on for ever.
  struct EnoughHeard: Error {
    let response: Response
  }

  private let sink: any BodySink
  private let errors: Spool
  private let traffic: Traffic
  private let run: RunContext
  private let isAnswer: (Response) -> Bool
  private var hasBegun: Bool = false

  /// As they came over the wire, and once any gzip is undone.
  private var sentBytes: Int = 0
  private var bodyBytes: Int = 0

  /// Enough of an error's body to quote from.
  private static let errorBodyLimit: Int = 64 << 10

  /// The body of a reply that is no answer goes to `errors`.
  init(
    sink: any BodySink, errors: Spool, traffic: Traffic, run: RunContext,
    isAnswer: @escaping (Response) -> Bool
  ) {
    self.sink = sink
    self.errors = errors
    self.traffic = traffic
    self.run = run
    self.isAnswer = isAnswer
  }

  func take(_ response: Response, _ chunk: UnsafeRawBufferPointer) throws {
    try traffic.pace(after: response.receivedBytes - sentBytes, in: run)
    count(response)
    guard isAnswer(response) else {
      guard errors.size < Intake.errorBodyLimit else { throw EnoughHeard(response: response) }
      return try errors.append(chunk)
    }
    if !hasBegun {
      hasBegun = true
      if !response.isDecoded { try run.checkSize(response.contentLength ?? 0) }
      try sink.begin(response)
    }
    bodyBytes += chunk.count
    try run.checkSize(bodyBytes)
    try sink.receive(chunk)
  }

  func finish(_ response: Response) throws -> Response {
    count(response)
    if isAnswer(response), !hasBegun { try sink.begin(response) }
    return response
  }

  private func count(_ response: Response) {
    run.advance { progress in
      if sentBytes == 0, progress.totalItems == nil, progress.pages == 0 {
        progress.totalBytes = response.contentLength.map { min($0, 1 << 60) + progress.bytes }
      }
      progress.bytes += response.receivedBytes - sentBytes
    }
    sentBytes = response.receivedBytes
  }
}
