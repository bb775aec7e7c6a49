import Model
import TestSupport
import Testing

/// Short, seeded versions of the trials that `make stress` runs at length.
@Suite(.serialized) struct UnderStress {
  @Test(arguments: ["kills", "soak", "disks", "limits", "shards"]) func itHolds(trial: String) throws {
    let run = try Child(
      ["python3", "-B", "Tests/Stress/stress.py", Child.freshet, "--quick", trial], folder: checkout)
    try eventually("the trial ends", within: .minutes(15)) { !run.isRunning }
    #expect(try run.exitCode == 0 && run.stdout.contains("held"), "\(run.stdout)\(run.stderr)")
    for line in run.stdout.lines where line.contains("left out") { print(line) }
  }
}
