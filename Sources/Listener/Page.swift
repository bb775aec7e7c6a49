import CMicroHTTP

/// A whole response, which any number of connections can be sent at the cost of one copy.
final class Page: @unchecked Sendable {  // libmicrohttpd guards the response, which is never changed.
  let status: UInt32
  private let response: OpaquePointer?

  init(_ status: UInt32, _ body: String, type: String = "text/plain", adding headers: [String: String] = [:])
  {
    self.status = status
    var text: String = body
    let response: OpaquePointer? = text.withUTF8 { freshet_http_response($0.baseAddress, $0.count) }
    let usual: [String: String] = [
      "Content-Type": type + "; charset=utf-8", "Cache-Control": "no-store",
      "X-Content-Type-Options": "nosniff",
      "Connection": "close",
    ]
    for (name, value) in usual.merging(headers, uniquingKeysWith: { $1 }) where response != nil {
      MHD_add_response_header(response, name, value)
    }
    self.response = response
  }

  deinit { MHD_destroy_response(response) }

  func send(on connection: OpaquePointer) -> MHD_Result { MHD_queue_response(connection, status, response) }
}
