import Model
import OS
import Running
import Testing

@Suite struct TheSilenceOfARun {
  /// Each note is the second at which a request last heard anything, and the second at which it says so.
  func reports(_ notes: (Int64, Int64)...) -> [Bool] {
    let told = Locked<[Bool]>([])
    let silence = Silence { isSilent in told.withLock { $0.append(isSilent) } }
    for (heard, now) in notes { silence.note(lastHeard: .seconds(heard), at: .seconds(now)) }
    return told.withLock { $0 }
  }

  @Test func isToldOnceAndSoIsItsEnd() {
    #expect(reports((10, 10), (10, 11)) == [])
    #expect(reports((10, 10), (10, 12), (10, 13), (14, 14), (14, 15)) == [true, false])
  }

  @Test func isBrokenByAnyOfItsRequests() {
    #expect(reports((10, 10), (11, 11), (10, 12), (13, 13), (10, 14)) == [])
    #expect(reports((10, 10), (13, 13), (10, 15)) == [true])
  }
}
