import Bytes
import Model
import OS

/// One reply as libcurl's callbacks deliver it.
final class Transfer {
  private let receive: (Response, UnsafeRawBufferPointer) throws -> Void
  private let request: Request
  private let stop: StopSignal
  private var response: Response = Response()
  private var decoder: BodyDecoder?
  private var headerBytes: Int = 0
  private var hasAllHeaders: Bool = false
  private(set) var lastHeard: TimeSpan = SystemClock.steady()

  /// What made a callback abort the transfer.
  private(set) var error: (any Error)?

  private static let headerLimit: Int = 1 << 20

  init(
    of request: Request, until stop: StopSignal,
    receive: @escaping (Response, UnsafeRawBufferPointer) throws -> Void
  ) {
    self.request = request
    self.stop = stop
    self.receive = receive
  }

  /// Any answer but the count makes libcurl abort.
  static func deliver(
    _ bytes: UnsafeMutablePointer<CChar>?, _ count: Int, to context: UnsafeMutableRawPointer?,
    as take: (Transfer) -> (UnsafeRawBufferPointer) throws -> Void
  ) -> Int {
    guard let context else { return -1 }
    let transfer: Transfer = Unmanaged<Transfer>.fromOpaque(context).takeUnretainedValue()
    defer { transfer.lastHeard = SystemClock.steady() }
    do {
      try take(transfer)(UnsafeRawBufferPointer(start: bytes, count: count))
      return count
    } catch {
      transfer.error =
        (error as? Inflater.Damage).map { TransferError(cause: .broken, message: $0.message) } ?? error
      return -1
    }
  }

  func takeHeaderLine(_ bytes: UnsafeRawBufferPointer) throws {
    headerBytes += bytes.count
    guard headerBytes <= Transfer.headerLimit else {
      throw TransferError(
        cause: .other, message: "the reply's headers exceed \(Transfer.headerLimit.asByteSize)")
    }
    let line: String = String(utf8: bytes).trimmed
    if line.isEmpty {
      hasAllHeaders = true
    } else if bytes.first?.isSpace == true, let folded: Header = response.headers.popLast() {
      response.headers.append(Header(folded.name, "\(folded.value) \(line)".trimmed))
    } else if line.hasPrefix("HTTP/") {
      // An interim reply, such as 103, may have come before this one.
      let words: [Substring] = line.split(separator: " ", maxSplits: 2)
      (response, hasAllHeaders) = (Response(), false)
      response.status = words.dropFirst().first.flatMap { Int($0) } ?? 0
      response.reason = words.dropFirst(2).joined()
    } else if let header: (before: String, after: String) = line.cut(at: ":") {
      response.headers.append(Header(header.before.trimmed, header.after.trimmed))
    }
  }

  func takeBody(_ bytes: UnsafeRawBufferPointer) throws {
    guard !bytes.isEmpty else { return }
    if response.receivedBytes == 0 {
      do {
        decoder = try BodyDecoder(for: response, to: request, until: stop)
      } catch {
        // Any other reply says what matters in its status, and its body is only quoted.
        if response.isSuccess { throw error }
      }
      response.isDecoded = decoder?.changesBytes == true
    }
    response.receivedBytes += bytes.count
    try decoder?.add(bytes) { try receive(response, $0) }
  }

  func finish() throws(TransferError) -> Response {
    // libcurl can take a connection that ends among the headers for a whole reply with no body.
    guard hasAllHeaders else {
      throw TransferError(cause: .broken, message: "the reply is cut short in its headers")
    }
    try decoder?.finish()
    return response
  }
}
