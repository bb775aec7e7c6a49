import Dispatch
import Model
import OS

/// Takes requests on a Unix socket, and hands them to `submit`.
final class ControlServer {
  typealias Submit = @Sendable (Request, _ reply: @escaping @Sendable (Reply) -> Void) -> Void

  private let path: String
  private let identity: FileStatus.Identity?
  private let source: any DispatchSourceRead

  /// The members of `state_group` can call, and mustn't be able to use up the descriptors.
  private static let guestLimit: Int = 32

  /// Each reply on its way out is in `outgoing`.
  init(at path: String, outgoing: DispatchGroup, submit: @escaping Submit) throws {
    let listener: File = try UnixSocket.listen(at: path)
    self.path = path
    identity = FileSystem.status(of: path)?.identity
    let guests: Locked<Int> = Locked(0)
    source = listener.whenReadable(on: DispatchQueue(label: "freshet.control")) {
      // Out of descriptors, the caller stays in the backlog, and this would be called again at once.
      guard let (caller, isGuest): (File, Bool) = UnixSocket.accept(from: listener) else {
        return SystemClock.sleep(TimeSpan(milliseconds: 10))
      }
      guard isGuest else { return Conversation(with: caller, group: outgoing, submit: submit).begin() }
      guard guests.withLock({ $0 }) < ControlServer.guestLimit else { return }
      Conversation(with: caller, countedIn: guests, group: outgoing) { request, reply in
        guard request.controlsJobs else { return submit(request, reply) }
        reply(.refused("only the user that the agent runs as, and root, can control it"))
        reply(.done)
      }.begin()
    }
  }

  /// From then on, a `sync` waits for the lock instead of calling.
  deinit {
    if isReachable { FileSystem.remove(path) }
    source.cancel()
  }

  var isReachable: Bool { FileSystem.status(of: path)?.identity == identity }
}

/// One caller, on a queue of its own so that a slow one holds up nobody else.
private final class Conversation: @unchecked Sendable {  // `queue` guards the variables.
  private let queue: DispatchQueue = DispatchQueue(label: "freshet.caller")
  private let socket: File
  private let submit: ControlServer.Submit
  private let group: DispatchGroup
  private let count: Locked<Int>?
  private var reader: MessageReader
  private var source: (any DispatchSourceRead)?
  private var isGone: Bool = false

  init(
    with socket: File, countedIn count: Locked<Int>? = nil, group: DispatchGroup,
    submit: @escaping ControlServer.Submit
  ) {
    self.count = count
    count?.withLock { $0 += 1 }
    self.socket = socket
    self.group = group
    self.submit = submit
    reader = MessageReader(socket)
  }

  deinit { count?.withLock { $0 -= 1 } }

  /// The source's handler keeps the conversation alive until it is cancelled.
  func begin() { queue.async { [self] in source = socket.whenReadable(on: queue) { self.listen() } } }

  private func listen() {
    let messages: [JSON]? = reader.receive()
    guard messages?.isEmpty != true else { return }
    source?.cancel()
    source = nil
    guard let request: Request = messages?.first.flatMap(Request.init) else { return }
    submit(request) { [self] reply in
      queue.async(group: group) { [self] in
        isGone = isGone || (try? socket.write(reply.json.text + "\n")) == nil
      }
    }
  }
}
