import Dispatch
import Model
import OS

/// How commands reach the process that runs the jobs: its socket, and what `state_group` may see. Use it only
/// on the agent's queue.
final class Reception {
  private let lease: Lease
  private let outgoingReplies: DispatchGroup
  private var server: ControlServer?

  /// Why the config's `state_group` isn't in force.
  private(set) var sharingProblem: String?

  init(under lease: Lease, outgoing: DispatchGroup) {
    self.lease = lease
    outgoingReplies = outgoing
  }

  /// Makes the socket, unless it is in its place.
  func open(_ submit: @escaping ControlServer.Submit) throws {
    guard server?.isReachable != true else { return }
    // The old one goes first, since the new socket's file may get the same inode.
    server = nil
    server = try ControlServer(
      at: lease.state.socket(ofResident: lease.isResident), outgoing: outgoingReplies, submit: submit)
  }

  func close() { server = nil }

  /// If it fails, an earlier group loses its access all the same.
  func share(with group: Group?) throws(Refusal) {
    do {
      try lease.state.share(with: group)
      sharingProblem = nil
    } catch {
      try? lease.state.share(with: nil)
      sharingProblem = "\(error.message); \(error.hint ?? "")"
      throw error
    }
  }
}
