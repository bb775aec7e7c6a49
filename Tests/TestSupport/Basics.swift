import Glibc
import Model
import OS

/// SplitMix64, so that a failing property test can be replayed from its seed.
package struct Dice: RandomNumberGenerator {
  private var state: UInt64

  package init(seed: Int) { state = UInt64(seed) }

  package mutating func next() -> UInt64 {
    state &+= 0x9e37_79b9_7f4a_7c15
    var mixed = (state ^ (state >> 30)) &* 0xbf58_476d_1ce4_e5b9
    mixed = (mixed ^ (mixed >> 27)) &* 0x94d0_49bb_1331_11eb
    return mixed ^ (mixed >> 31)
  }

  package mutating func roll(_ range: ClosedRange<Int>) -> Int { Int.random(in: range, using: &self) }
  package mutating func chance(_ share: Double) -> Bool { Double.random(in: 0..<1, using: &self) < share }
  package mutating func pick<Item>(_ items: [Item]) -> Item { items[roll(0...items.count - 1)] }
}

package struct TestFault: Error, CustomStringConvertible {
  package let description: String

  package init(_ description: String) { self.description = description }
}

/// Waits for a condition, for far longer than it should take, since test machines are noisy.
package func eventually(_ what: String, within limit: TimeSpan = .seconds(60), _ condition: () throws -> Bool)
  throws
{
  let deadline = SystemClock.steady() + limit
  while (try? condition()) != true {
    guard SystemClock.steady() < deadline else { throw TestFault("gave up waiting until \(what)") }
    SystemClock.sleep(TimeSpan(milliseconds: 15))
  }
}

/// Runs a shell command, and returns its stdout.
@discardableResult package func shell(_ script: String, in folder: String = "/") throws -> String {
  var (output, errors) = ([UInt8](), [UInt8]())
  let ending = try Subprocess(.shell(script), environment: ThisProcess.environment, folder: folder).run(
    until: StopSignal(timeout: .minutes(2)), onStart: { _ in },
    onOutput: { if $0 == .output { output += $1 } else { errors += $1 } })
  if let fault = ending.fault { throw TestFault("`\(script)` \(fault): \(String(utf8: errors))") }
  return String(utf8: output)
}

/// A zombie counts, since none may be left.
package func processExists(_ pid: Int) -> Bool { FileSystem.exists("/proc/\(pid)") }

/// The checkout, for tests that read the docs.
package let checkout = Path.parent(of: Path.parent(of: Path.parent(of: #filePath)))

extension String {
  package var bytes: [UInt8] { Array(utf8) }
}

/// One that nothing listens at just now.
package func freePort() throws -> Int {
  let script = #"import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])"#
  return Int(try shell("python3 -c '\(script)'").trimmed) ?? 0
}

package func awaitListener(at port: Int) throws {
  try eventually("port \(port) is open") { try shell("exec 3<>/dev/tcp/127.0.0.1/\(port)") == "" }
}
