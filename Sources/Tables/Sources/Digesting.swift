import Bytes
import Dispatch
import Model
import OS
import Running

/// Tells a payload that is already stored from one that has to be read.
enum Digesting {
  /// Returns a body's digest and, unless that is `old`, what `read` makes of the body. A large body is
  /// hashed on another core meanwhile, and `read` is stopped if it turns out to be needless.
  static func run<Value>(
    _ body: any Body, skipping old: String?, overlaps: Bool, in run: RunContext,
    _ read: (RunContext) throws -> Value
  ) throws -> (String, Value?) {
    guard overlaps, body.size > 4 << 20 else {
      let digest: String = try SHA256.hex(of: body, until: run.stop)
      return (digest, digest == old ? nil : try read(run))
    }
    let branch: RunContext = run.branch()
    let hashed: Locked<Result<String, any Error>> = Locked(.success(""))
    let queue = DispatchQueue(label: "freshet.digest")
    // Both threads only read the body, each at its own offsets.
    nonisolated(unsafe) let shared: any Body = body
    queue.async {
      let digest: Result<String, any Error> = Result { try SHA256.hex(of: shared, until: run.stop) }
      hashed.withLock { $0 = digest }
      if old != nil, (try? digest.get()) == old { branch.stop.raise(.cancelled) }
    }
    let value: Result<Value, any Error> = Result { try read(branch) }
    let digest: String = try queue.sync { try hashed.withLock { try $0.get() } }
    return (digest, digest == old ? nil : try value.get())
  }
}
