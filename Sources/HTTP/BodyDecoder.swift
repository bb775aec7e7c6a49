import Bytes
import Model
import OS

/// Undoes a reply's content codings as its body arrives.
final class BodyDecoder {
  /// In the order in which they are undone.
  private var inflaters: [Inflater] = []

  /// The body's end, kept only under the label `aws-chunked`.
  private var tail: [UInt8]?
  private let stop: StopSignal

  private static let layerLimit: Int = 4

  /// Labels for a body that is as it seems. S3 takes its chunks off an upload, but keeps their label.
  private static let idleLabels: Set<String> = [
    "", "identity", "none", "null", "binary", "7bit", "8bit", "text", "plain", "raw", "chunked",
    "aws-chunked",
  ]

  /// Apache's `AddEncoding` labels a compressed file with the file's own format.
  private static let suffixes: [String: String] = [
    "bzip2": "bz2", "bzip": "bz2", "xz": "xz", "compress": ".Z", "zstd": "zst", "br": ".br", "zip": ".zip",
  ]

  init(for response: Response, to request: Request, until stop: StopSignal) throws(TransferError) {
    self.stop = stop
    let labels: [String] = response.list("Content-Encoding").map {
      String($0.lowercased().trimmingPrefix("x-"))
    }
    if labels.contains("aws-chunked") { tail = [] }
    var codings: [String] = labels.filter { !BodyDecoder.isIdle($0) }
    if response.isSuccess, let first: String = codings.first, BodyDecoder.isOfTheFile(first, request) {
      codings.removeFirst()
    }
    guard codings.count <= BodyDecoder.layerLimit, codings.allSatisfy(["gzip", "deflate"].contains) else {
      throw TransferError(
        cause: .coding,
        message: "the reply has `Content-Encoding: \(labels.joined(separator: ", ").excerpt())`")
    }
    inflaters = codings.reversed().map { Inflater(mayBeRaw: $0 == "deflate") }
  }

  var changesBytes: Bool { !inflaters.isEmpty }

  func add(_ bytes: UnsafeRawBufferPointer, to receive: (UnsafeRawBufferPointer) throws -> Void) throws {
    tail = tail.map { Array(($0 + bytes.suffix(512)).suffix(512)) }
    try pass(bytes, through: inflaters[...], to: receive)
  }

  /// Call after the last byte.
  func finish() throws(TransferError) {
    let lastChunks: [String] = ["\r\n0;chunk-signature=", "\r\n0\r\nx-amz-"]
    if let tail, lastChunks.contains(where: { tail.firstRange(of: $0.utf8) != nil }) {
      throw TransferError(cause: .coding, message: "the reply is still in the chunks of `aws-chunked`")
    }
    do {
      for inflater in inflaters { try inflater.finish() }
    } catch {
      throw TransferError(cause: .broken, message: error.message)
    }
  }

  private func pass(
    _ bytes: UnsafeRawBufferPointer, through layers: ArraySlice<Inflater>,
    to receive: (UnsafeRawBufferPointer) throws -> Void
  ) throws {
    guard let outer: Inflater = layers.first else { return try receive(bytes) }
    // A few bytes can grow into a vast inner layer that yields nothing for `max_size` to count.
    try stop.check()
    try outer.add(bytes) { try pass($0, through: layers.dropFirst(), to: receive) }
  }

  /// Servers also put a charset or a media type there.
  private static func isIdle(_ label: String) -> Bool {
    guard label != "gzip", label != "deflate" else { return false }
    return idleLabels.contains(label) || label.contains("/") || label.hasPrefix("charset=")
      || Encodings.isKnown(label)
  }

  private static func isOfTheFile(_ coding: String, _ request: Request) -> Bool {
    coding == "gzip" ? request.keepsEncoding : suffixes[coding].map(request.url.path.hasSuffix) == true
  }
}
