import Model
import OS

/// A call to the process that runs the jobs.
package struct ControlClient {
  private let socket: File

  /// Nil if nobody is listening. A `sync` that runs jobs itself takes any request but another sync.
  package init?(state: StateFolder, orSync: Bool) throws {
    guard
      let socket: File = try UnixSocket.connect(to: state.socket(ofResident: true))
        ?? (orSync ? UnixSocket.connect(to: state.socket(ofResident: false)) : nil)
    else { return nil }
    self.socket = socket
  }

  /// What the sessions are doing. Nil if nobody answers.
  package static func activity(in state: StateFolder) -> [Activity]? {
    if case .activity(let runs) = glance(.activity, at: state) { runs } else { nil }
  }

  /// The jobs that wait for a session, and since when.
  package static func queue(in state: StateFolder) -> [String: Instant] {
    if case .queue(let jobs) = glance(.queue, at: state) { jobs } else { [:] }
  }

  package static func problems(in state: StateFolder) -> [String] {
    if case .problems(let lines) = glance(.problems, at: state) { lines } else { [] }
  }

  /// It doesn't wait long, since a process can be stopped or stuck.
  private static func glance(_ request: Request, at state: StateFolder) -> Reply? {
    guard let client: ControlClient = try? ControlClient(state: state, orSync: true) else { return nil }
    UnixSocket.limitWaits(of: client.socket, to: TimeSpan(milliseconds: 500))
    var answer: Reply?
    _ = client.send(request) { answer = $0 }
    return answer
  }

  /// Returns false if the other side went away before it was done.
  package func send(_ request: Request, onReply: (Reply) -> Void) -> Bool {
    guard (try? socket.write(request.json.text + "\n")) != nil else { return false }
    var reader = MessageReader(socket)
    while let messages: [JSON] = reader.receive() {
      for reply in messages.compactMap(Reply.init) {
        if case .done = reply { return true }
        onReply(reply)
      }
    }
    return false
  }
}
