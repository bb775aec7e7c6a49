import Model

/// The stored form: a version byte, the scalars as 64-bit reals, the tables as 32-bit reals, all
/// little-endian, and the source's signature. Version 1 has the first eight scalars and six tables.
extension Rhythm {
  private static let version: UInt8 = 2

  /// Stands for a time that isn't known.
  private static let never: Double = -1

  private static func layout(of version: UInt8?) -> (scalars: Int, modelBins: Int, habitBins: Int)? {
    switch version {
    case 1: (8, RateModel.Table.minuteOfDay.layout.start, 0)
    case 2: (18 + 2 * RateModel.tables.count, RateModel.binCount, Habit.slotCount + 60)
    default: nil
    }
  }

  /// Nil for one that is damaged or from a later release. Learning then starts afresh.
  package init?(stored bytes: [UInt8]) {
    guard let layout: (scalars: Int, modelBins: Int, habitBins: Int) = Rhythm.layout(of: bytes.first) else {
      return nil
    }
    let binsStart: Int = 1 + 8 * layout.scalars
    let end: Int = binsStart + 4 * (2 * layout.modelBins + layout.habitBins)
    guard bytes.count >= end else { return nil }
    let scalars: [Double] = Rhythm.words(in: bytes[1..<binsStart]).map(Double.init(bitPattern:))
    let bins: [Float] = Rhythm.words(in: bytes[binsStart..<end]).map(Float.init(bitPattern:))
    guard scalars.allSatisfy({ abs($0) < 1e15 }), scalars[..<8].allSatisfy({ (0..<1e10).contains($0) }),
      bins.allSatisfy({ (0...RateModel.binLimit).contains($0) })
    else { return nil }

    self.init(of: String(utf8: bytes[end...]))
    model = RateModel(at: Int(scalars[0]))
    model.lastChange = Int(scalars[1])
    (model.changesSeen, model.minutesSeen, model.activity) = (scalars[2], scalars[3], scalars[4])
    (streak, hasSeenChange, hasUnlearnedChange) = (Int(scalars[5]), scalars[6] > 0, scalars[7] > 0)
    model.observed[..<layout.modelBins] = bins[..<layout.modelBins]
    model.expected[..<layout.modelBins] = bins[layout.modelBins..<2 * layout.modelBins]
    guard bytes[0] > 1 else {
      fillInForVersion1()
      return
    }
    guard restore(later: Array(scalars[8...])) else { return nil }
    habit.bySlot = Array(bins.suffix(layout.habitBins).prefix(Habit.slotCount))
    habit.byMinuteOfHour = bins.suffix(60)
  }

  package var stored: [UInt8] {
    func real(_ time: Instant?) -> Double { time.map { Double($0.milliseconds) } ?? Rhythm.never }
    let first: [Double] = [
      Double(model.lastPoll), Double(max(0, model.lastChange)), model.changesSeen, model.minutesSeen,
      model.activity, Double(streak), hasSeenChange ? 1 : 0, hasUnlearnedChange ? 1 : 0,
    ]
    let later: [Double] = [real(lastStart), Double(firstMinute), habit.days, Double(basis.rawValue)]
    let trusts: [Double] = [changeTrust, headerTrust].flatMap {
      [$0.shift.seconds, Double($0.doubt), real($0.last)]
    }
    let scalars: [Double] = first + later + trusts + model.weights + model.inertia
    let bins: [Float] = model.observed + model.expected + habit.bySlot + habit.byMinuteOfHour
    var bytes: [UInt8] = [Rhythm.version]
    scalars.map(\.bitPattern.littleEndian).withUnsafeBytes { bytes += $0 }
    bins.map { $0.bitPattern.littleEndian }.withUnsafeBytes { bytes += $0 }
    return bytes + source.utf8
  }

  /// Returns false for values that no rhythm has.
  private mutating func restore(later scalars: [Double]) -> Bool {
    func time(_ real: Double) -> Instant? { real == Rhythm.never ? nil : Instant(milliseconds: Int64(real)) }
    func trust(at start: Int) -> StampTrust {
      StampTrust(
        shift: TimeSpan(seconds: scalars[start]), doubt: Int(scalars[start + 1]),
        last: time(scalars[start + 2]))
    }
    (lastStart, firstMinute) = (time(scalars[0]), Int(scalars[1]))
    (habit.days, basis) = (scalars[2], Basis(rawValue: Int(scalars[3])) ?? .polls)
    (changeTrust, headerTrust) = (trust(at: 4), trust(at: 7))
    model.weights = Array(scalars[10...].prefix(RateModel.tables.count))
    model.inertia = scalars.suffix(RateModel.tables.count)
    return model.weights.allSatisfy { (0...1.5).contains($0) } && model.inertia.allSatisfy { $0 >= 0 }
      && habit.days >= 0
  }

  /// It kept no plain counts, so its tables stand in for them. Each change went to those twice over.
  private mutating func fillInForVersion1() {
    func counts(_ table: RateModel.Table) -> [Float] {
      model.observed[table.layout.start...].prefix(table.layout.size).map { $0 / 2 }
    }
    (habit.bySlot, habit.byMinuteOfHour) = (counts(.fiveMinutes), counts(.minuteOfHour))
    habit.days = model.minutesSeen / 1440
    lastStart = Instant(minute: model.lastPoll)
    firstMinute = model.lastPoll - Int(model.minutesSeen)
  }

  private static func words<Word: FixedWidthInteger & BitwiseCopyable>(in bytes: ArraySlice<UInt8>) -> [Word]
  {
    bytes.withUnsafeBytes { raw in
      (0..<raw.count / MemoryLayout<Word>.size).map {
        Word(littleEndian: raw.loadUnaligned(fromByteOffset: $0 * MemoryLayout<Word>.size, as: Word.self))
      }
    }
  }
}
