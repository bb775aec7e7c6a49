import CCurl
import Model
import OS

/// Makes one request at a time, and keeps its connections open between them. It never follows a
/// redirect, since libcurl would carry custom headers such as `X-Api-Key` to another origin.
package final class HTTPClient {
  private var multi: UnsafeMutableRawPointer?
  private let easy: UnsafeMutableRawPointer?
  private let errorText: UnsafeMutablePointer<CChar> = .allocate(capacity: Int(CURL_ERROR_SIZE))
  private let silenceLimit: TimeSpan

  /// The stamps of the files of the certificate that was last shown.
  private var identity: [String?] = []

  /// libcurl has no code for these alerts of TLS.
  private static let identityAlerts: [String] = [
    "alert certificate", "alert bad certificate", "alert unknown ca", "alert unsupported certificate",
  ]

  private static let isStarted: Bool = freshet_curl_start() == CURLE_OK

  package init(silenceLimit: TimeSpan = .seconds(60)) {
    _ = HTTPClient.isStarted
    multi = curl_multi_init()
    easy = curl_easy_init()
    self.silenceLimit = silenceLimit
  }

  deinit {
    curl_easy_cleanup(easy)
    curl_multi_cleanup(multi)
    errorText.deallocate()
  }

  /// Hands the body, with its content codings undone, to `receive`. At least once a second, `waiting` is told
  /// when the server was last heard from.
  package func send(
    _ request: Request, until stop: StopSignal, waiting: (_ lastHeard: TimeSpan) -> Void = { _ in },
    receive: @escaping (Response, UnsafeRawBufferPointer) throws -> Void
  ) throws -> Response {
    let transfer: Transfer = Transfer(of: request, until: stop, receive: receive)
    let headers: UnsafeMutablePointer<curl_slist>? = HTTPClient.headerLines(for: request).reduce(nil) {
      curl_slist_append($0, $1)
    }
    configure(for: request, headers: headers, transfer: transfer)
    curl_multi_add_handle(multi, easy)
    var hasEnded: Bool = false
    defer {
      curl_multi_remove_handle(multi, easy)
      Cookies.stopEngine(of: easy)
      curl_easy_reset(easy)
      curl_slist_free_all(headers)
      if !hasEnded { dropConnections() }
    }
    let result: CURLcode = try drive(transfer, until: stop, waiting: waiting)
    hasEnded = true
    if let error: any Error = transfer.error { throw error }
    guard result == CURLE_OK else { throw transferError(result) }
    var response: Response = try transfer.finish()
    if response.isRedirect { response.cookies = Cookies(heldBy: easy) }
    return response
  }

  /// Giving up on an HTTP/2 request ends only its stream, and libcurl would use the dead connection again.
  private func dropConnections() {
    curl_multi_cleanup(multi)
    multi = curl_multi_init()
  }

  private static func headerLines(for request: Request) -> [String] {
    let usual: [Header] = [
      Header("User-Agent", "freshet/\(Version.current)"), Header("Accept-Encoding", "gzip"),
    ]
    let own: [Header] = request.headers.filter { request.cookies.isEmpty || !$0.isNamed("Cookie") }
    let all: [Header] = usual.filter { header in !own.contains { $0.isNamed(header.name) } } + own
    // To libcurl, "Name:" removes a header and "Name;" sends it empty.
    return all.filter(\.isWellFormed).map { $0.value.isEmpty ? "\($0.name);" : "\($0.name): \($0.value)" } + [
      "Expect:"
    ]
  }

  private func configure(for request: Request, headers: UnsafeMutablePointer<curl_slist>?, transfer: Transfer)
  {
    errorText[0] = 0
    freshet_curl_set_text(easy, CURLOPT_URL, request.url.text)
    freshet_curl_set_pointer(easy, CURLOPT_HTTPHEADER, headers)
    freshet_curl_set_pointer(easy, CURLOPT_ERRORBUFFER, errorText)
    freshet_curl_set_number(easy, CURLOPT_NOSIGNAL, 1)
    freshet_curl_set_number(easy, CURLOPT_TCP_KEEPALIVE, 1)
    // libcurl shares this among a host's addresses, so a dead one leaves time for the next.
    freshet_curl_set_number(easy, CURLOPT_CONNECTTIMEOUT_MS, Int(silenceLimit.milliseconds / 2))
    freshet_curl_abandon_lookups(easy)
    freshet_curl_set_number(easy, CURLOPT_BUFFERSIZE, 256 << 10)
    freshet_curl_set_number(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1)
    // libcurl sends a request again by itself if a connection that it has used before breaks.
    freshet_curl_set_number(easy, CURLOPT_FRESH_CONNECT, request.isRepeatable ? 0 : 1)
    request.cookies.load(into: easy)
    // A request may have only one such header, so the job's own cookies join the engine's.
    if !request.cookies.isEmpty, let own: Header = request.headers.last(where: { $0.isNamed("Cookie") }) {
      freshet_curl_set_text(easy, CURLOPT_COOKIE, own.value)
    }
    if let body: String = request.body ?? (request.method == "GET" ? nil : "") {
      freshet_curl_set_text(easy, CURLOPT_CUSTOMREQUEST, request.method)
      freshet_curl_set_number(easy, CURLOPT_POSTFIELDSIZE, body.utf8.count)
      freshet_curl_set_text(easy, CURLOPT_COPYPOSTFIELDS, body)
    }
    configure(request.connection)
    let context: UnsafeMutableRawPointer = Unmanaged.passUnretained(transfer).toOpaque()
    freshet_curl_set_pointer(easy, CURLOPT_HEADERDATA, context)
    freshet_curl_set_pointer(easy, CURLOPT_WRITEDATA, context)
    freshet_curl_set_callback(easy, CURLOPT_HEADERFUNCTION) { bytes, _, count, context in
      Transfer.deliver(bytes, count, to: context, as: Transfer.takeHeaderLine)
    }
    freshet_curl_set_callback(easy, CURLOPT_WRITEFUNCTION) { bytes, _, count, context in
      Transfer.deliver(bytes, count, to: context, as: Transfer.takeBody)
    }
  }

  private func configure(_ connection: ConnectionOptions) {
    // The curl command reads these variables; the library alone doesn't.
    let environment: [String: String] = ThisProcess.environment
    if let bundle: String = connection.caFile ?? environment["CURL_CA_BUNDLE"] ?? environment["SSL_CERT_FILE"]
    {
      freshet_curl_set_text(easy, CURLOPT_CAINFO, bundle)
      freshet_curl_set_text(easy, CURLOPT_CAPATH, environment["SSL_CERT_DIR"] ?? "/etc/ssl/certs")
    }
    if let certificate: String = connection.clientCertificate {
      freshet_curl_set_text(easy, CURLOPT_SSLCERT, certificate)
      freshet_curl_set_text(easy, CURLOPT_SSLKEY, connection.clientKey ?? certificate)
      // An open connection, and a resumed session, go on as whoever the files named then.
      let stamps: [String?] = [certificate, connection.clientKey ?? certificate].map {
        FileSystem.status(of: $0)?.stamp
      }
      if stamps != identity { dropConnections() }
      identity = stamps
      freshet_curl_set_number(easy, CURLOPT_SSL_SESSIONID_CACHE, 0)
      // Without one, OpenSSL would ask the terminal for a passphrase.
      freshet_curl_set_text(easy, CURLOPT_KEYPASSWD, "")
    }
    if let proxy: String = connection.proxy {
      freshet_curl_set_text(easy, CURLOPT_PROXY, proxy)
      freshet_curl_set_text(easy, CURLOPT_NOPROXY, "")
    }
  }

  private func drive(_ transfer: Transfer, until stop: StopSignal, waiting: (TimeSpan) -> Void) throws
    -> CURLcode
  {
    while true {
      try stop.check()
      var count: Int32 = 0
      let code: CURLMcode = curl_multi_perform(multi, &count)
      guard code == CURLM_OK else {
        throw TransferError(cause: .other, message: String(cString: curl_multi_strerror(code)))
      }
      if let message: UnsafeMutablePointer<CURLMsg> = curl_multi_info_read(multi, &count) {
        return freshet_curl_result(message)
      }
      guard SystemClock.steady() < transfer.lastHeard + silenceLimit else {
        throw TransferError(cause: .silence, message: "the server sent nothing for \(silenceLimit)")
      }
      waiting(transfer.lastHeard)
      var wakeUp: curl_waitfd = curl_waitfd(fd: stop.descriptor, events: Int16(CURL_WAIT_POLLIN), revents: 0)
      curl_multi_poll(multi, &wakeUp, 1, stop.pollTimeout(atMost: min(silenceLimit, .seconds(1))), nil)
    }
  }

  private func transferError(_ code: CURLcode) -> TransferError {
    let detail: String = String(
      cString: errorText[0] == 0 ? curl_easy_strerror(code) : UnsafePointer(errorText)
    ).trimmed
    let cause: TransferError.Cause =
      switch code {
      case _ where HTTPClient.identityAlerts.contains(where: detail.contains): .identity
      case _ where freshet_curl_tunnel_status(easy) == 407: .proxyLogin
      case CURLE_SSL_CERTPROBLEM: .identityFile
      case CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_CONNECT: .unreachable
      case CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING, CURLE_SEND_ERROR, CURLE_RECV_ERROR, CURLE_HTTP2,
        CURLE_HTTP2_STREAM, CURLE_SSL_CONNECT_ERROR:
        .broken
      case CURLE_OPERATION_TIMEDOUT: .silence
      case CURLE_PEER_FAILED_VERIFICATION: .certificate
      case CURLE_SSL_CACERT_BADFILE: .trustFile
      default: .other
      }
    return TransferError(cause: cause, message: detail)
  }
}
