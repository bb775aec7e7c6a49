import CMicroHTTP
import Glibc
import Model
import OS

/// libmicrohttpd on one thread, which never waits: a request whose page isn't ready is put aside until it is.
///
/// Idle clients could hold every connection, so near the limit each new one closes the oldest.
/// `state` guards what its thread shares, and the rest is its owner's.
final class HTTPServer: @unchecked Sendable {
  struct Request {
    let method: String
    let path: String
    let header: (_ name: String) -> String?
    let argument: (_ name: String) -> String?
  }

  /// Takes a request's body as it comes, on the server's thread.
  protocol Upload: AnyObject {
    /// Returns false to hang up.
    func take(_ bytes: UnsafeRawBufferPointer) -> Bool
    func finish() -> Page
  }

  /// `reply` is to be called once, now or later, on any thread. Only a few dozen may be left for later.
  /// A handler that returns an upload leaves the answer to that.
  typealias Handler = @Sendable (Request, _ reply: @escaping @Sendable (Page) -> Void) -> (any Upload)?

  private enum Stage {
    case open
    case beingAnswered
    case putAside
    case answered(Page)
    case dropped
  }

  private struct Connection: Hashable, @unchecked Sendable {  // It is used only while `state` lists it.
    let handle: OpaquePointer
  }

  private struct State {
    var stages: [Connection: Stage] = [:]

    /// Those that aren't dropped, the oldest first.
    var order: [Connection] = []
    var isStopping: Bool = false
  }

  private let state: Locked<State> = Locked(State())
  private let handler: Handler
  private var daemon: OpaquePointer?

  /// Only the server's thread uses these.
  private var uploads: [Connection: any Upload] = [:]

  /// The descriptors that it may use. Those over `comfortable` are for connections that are being closed.
  private static let connectionLimit: Int = 160
  private static let comfortable: Int = 128
  private static let idleSeconds: UInt32 = 10

  init(taking listener: Int32, handler: @escaping Handler) throws(SystemError) {
    self.handler = handler
    daemon = freshet_http_start(
      listener, UInt32(HTTPServer.connectionLimit), HTTPServer.idleSeconds,
      { context, connection, path, method, _, bytes, size, _ in
        guard let connection, let path, let method, let server: HTTPServer = .from(context) else {
          return .hangUp
        }
        let body = UnsafeRawBufferPointer(start: bytes, count: bytes == nil ? 0 : size?.pointee ?? 0)
        size?.pointee = 0
        return server.answer(
          Connection(handle: connection), method: String(cString: method), path: String(cString: path),
          body: body)
      },
      { context, connection, _, event in
        guard let connection, let server: HTTPServer = .from(context) else { return }
        server.note(Connection(handle: connection), isOpen: freshet_http_is_start(event) != 0)
      }, Unmanaged.passUnretained(self).toOpaque())
    guard daemon != nil else { throw SystemError("start the listener") }
  }

  /// It must be called before this is let go of.
  func stop() {
    let waiting: [Connection] = state.withLock { state in
      state.isStopping = true
      return state.order
    }
    // libmicrohttpd can't stop while any is put aside.
    for connection in waiting { deliver(Page(503, "the agent has stopped\n"), to: connection) }
    MHD_stop_daemon(daemon)
    daemon = nil
  }

  /// It is called once the headers are in, and again after a wait. For an upload, it is also called with each
  /// piece of the body, and then with none.
  private func answer(_ connection: Connection, method: String, path: String, body: UnsafeRawBufferPointer)
    -> MHD_Result
  {
    if let upload: any Upload = uploads[connection] {
      guard body.isEmpty else { return upload.take(body) ? .goOn : .hangUp }
      uploads[connection] = nil
      deliver(upload.finish(), to: connection)
    }
    let isNew: Bool = state.withLock { state in
      guard case .open = state.stages[connection] else { return false }
      state.stages[connection] = .beingAnswered
      return true
    }
    if isNew {
      let request = Request(
        method: method, path: path,
        header: { freshet_http_header(connection.handle, $0).map { String(cString: $0) } },
        argument: { freshet_http_argument(connection.handle, $0).map { String(cString: $0) } })
      uploads[connection] = handler(request) { [weak self] in self?.deliver($0, to: connection) }
      if uploads[connection] != nil { return .goOn }
    }
    return state.withLock { state in
      switch state.stages[connection] {
      case .answered(let page): return page.send(on: connection.handle)
      case .beingAnswered:
        guard !state.isStopping else { return .hangUp }
        state.stages[connection] = .putAside
        MHD_suspend_connection(connection.handle)
        return .goOn
      case .putAside: return .goOn
      case .open, .dropped, nil: return .hangUp
      }
    }
  }

  private func deliver(_ page: Page, to connection: Connection) {
    state.withLock { state in
      switch state.stages[connection] {
      case .beingAnswered: state.stages[connection] = .answered(page)
      case .putAside:
        state.stages[connection] = .answered(page)
        MHD_resume_connection(connection.handle)
      case .open, .answered, .dropped, nil: break
      }
    }
  }

  private func note(_ connection: Connection, isOpen: Bool) {
    uploads[connection] = nil
    state.withLock { state in
      state.stages[connection] = isOpen ? .open : nil
      guard isOpen else { return state.order.removeAll { $0 == connection } }
      state.order.append(connection)
      guard state.order.count > HTTPServer.comfortable,
        let oldest: Int = state.order.firstIndex(where: {
          if case .putAside = state.stages[$0] { false } else { true }
        })
      else { return }
      let dropped: Connection = state.order.remove(at: oldest)
      state.stages[dropped] = .dropped
      shutdown(freshet_http_socket(dropped.handle), Int32(SHUT_RDWR))
    }
  }

  private static func from(_ context: UnsafeMutableRawPointer?) -> HTTPServer? {
    context.map { Unmanaged<HTTPServer>.fromOpaque($0).takeUnretainedValue() }
  }
}

extension MHD_Result {
  fileprivate static var goOn: MHD_Result { freshet_http_result(1) }
  fileprivate static var hangUp: MHD_Result { freshet_http_result(0) }
}
