import Glibc

/// Predicts how likely a source is to change in each coming minute: a base rate times eight learned
/// factors. Each is the ratio of the changes observed in such minutes to those that were expected,
/// raised to a weight that follows how well it has predicted.
///
/// Time is in whole minutes since 1970, UTC.
struct RateModel: Equatable {
  enum Table: Int, CaseIterable {
    case weekday
    case hour
    case fiveMinutes
    case minuteOfHour

    /// Time since the last change. It learns bursts, the lull after a publication, and periods.
    case age

    /// How many recent polls saw a change. It learns busy spells.
    case activity
    case minuteOfDay

    /// It forgets quickly, so as to follow a publisher whose hour moves.
    case recentQuarterHour

    /// `prior` is added to both sides of each ratio, so that a factor stays near 1 until there is evidence.
    var layout: (start: Int, size: Int, prior: Double) {
      switch self {
      case .weekday: (0, 7, 4)
      case .hour: (7, 24, 1)
      case .fiveMinutes: (31, 288, 0.3)
      case .minuteOfHour: (319, 60, 2)
      case .age: (379, 34, 1)
      case .activity: (413, 16, 4)
      case .minuteOfDay: (429, 1440, 0.3)
      case .recentQuarterHour: (1869, 96, 0.5)
      }
    }

    /// How much of each lesson the bins on either side share.
    var spill: Double { self == .weekday || self == .activity ? 0 : 0.5 }

    /// In days.
    var halfLife: Double { self == .recentQuarterHour ? 5 : 60 }
  }

  /// What a poll has shown of the minutes since the one before.
  enum Finding: Equatable {
    /// There was a change in these minutes, in rising order, and in no other.
    case changes([Int])

    /// The last change was in this minute. Nothing is known of those before it.
    case latestChange(Int)
    case someChange
  }

  static let tables: [Table] = Table.allCases
  static let binCount: Int = Table.recentQuarterHour.layout.start + Table.recentQuarterHour.layout.size

  /// No bin grows beyond this, so that no product of factors can overflow.
  static let binLimit: Float = 1e9

  var observed: [Float] = Array(repeating: 0, count: binCount)
  var expected: [Float] = Array(repeating: 0, count: binCount)
  var weights: [Double] = tables.map { _ in 1 }

  /// How much has gone into each weight. The more, the less one poll moves it.
  var inertia: [Double] = tables.map { _ in 0 }
  var changesSeen: Double = 0
  var minutesSeen: Double = 0
  var activity: Double = 0
  var lastPoll: Int

  /// Without a stamp it is an estimate, since a poll tells only that a change came after the poll before.
  var lastChange: Int

  init(at minute: Int) { (lastPoll, lastChange) = (minute, minute) }

  /// Changes a minute, starting from a guess of two a day.
  var baseRate: Double { (changesSeen + 1) / (minutesSeen + 720) }

  /// With its weight.
  func factor(_ table: Table, at minute: Int) -> Double {
    pow(ratio(table, in: bin(table, at: minute, after: lastChange)), weights[table.rawValue])
  }

  /// Polls when the changes that are probably waiting, times the wait that they would otherwise
  /// face, reach a threshold. At a steady rate that is the square-root law; unlike that law, it also
  /// polls just after a peak, rather than leave a likely change waiting through a quiet spell.
  func nextWait(shortest: Int, longest: Int) -> Int {
    let (low, high): (Double, Double) = (Double(shortest), Double(longest))
    // The wait at the base rate. Its exponent sets the budget of requests.
    let usual: Double = high * pow(low / high, 0.23)
    let threshold: Double = baseRate * usual * usual
    var forecast = Forecast(by: self)
    var waiting: Double = 0
    for wait in 0..<longest {
      let rate: Double = forecast.rate(at: lastPoll + wait, after: lastChange) + 0.01 * baseRate
      waiting += rate
      if wait >= shortest, waiting * min(max((threshold / rate).squareRoot(), low), high) >= threshold {
        return wait
      }
    }
    return longest
  }

  /// A change of unknown time is shared out among the minutes since the last poll, by how likely each was.
  mutating func learn(_ finding: Finding, at now: Int) {
    switch finding {
    case .changes(let minutes): learn(lastPoll..<now, stamped: minutes[...])
    case .latestChange(let minute): learn(minute..<now, stamped: [minute])
    case .someChange:
      var forecast = Forecast(by: self)
      let rates: [Double] = (lastPoll..<now).map { forecast.rate(at: $0, after: lastChange) }
      let total: Double = rates.reduce(0, +)
      // The expected number of changes, given that there was at least one.
      learn(lastPoll..<now, multiplyingRatesBy: min(3, total / -expm1(-total)) / total)
      lastChange =
        lastPoll
        + Int((rates.enumerated().reduce(0) { $0 + Double($1.offset) * $1.element } / total).rounded())
    }
    pass(to: now)
    if finding != .changes([]) { activity += 1 }
  }

  /// Lets old evidence fade: each table's by its half-life, and the base rate's by half in 15 days.
  mutating func pass(to now: Int) {
    let midnights: Double = Double(max(0, now / 1440 - lastPoll / 1440))
    if midnights > 0 {
      for table in RateModel.tables {
        let kept: Float = Float(exp2(-midnights / table.halfLife))
        for index in table.layout.start..<table.layout.start + table.layout.size {
          observed[index] *= kept
          expected[index] *= kept
        }
      }
      inertia = inertia.map { $0 * exp2(-midnights / 60) }
      changesSeen *= exp2(-midnights / 15)
      minutesSeen *= exp2(-midnights / 15)
    }
    activity *= exp(-Double(max(0, now - lastPoll)) / 360)
    (lastPoll, lastChange) = (now, min(lastChange, now))
  }

  /// A minute counts as one change if it is `stamped`, and else as its rate times `multiple`.
  private mutating func learn(
    _ window: Range<Int>, stamped: ArraySlice<Int> = [], multiplyingRatesBy multiple: Double = 0
  ) {
    var forecast = Forecast(by: self)
    var coming: ArraySlice<Int> = stamped
    var slopes: [Double] = weights.map { _ in 0 }
    for minute in window {
      let rate: Double = forecast.rate(at: minute, after: lastChange)
      var count: Double = rate * multiple
      if coming.first == minute { (count, lastChange) = (1, coming.removeFirst()) }
      for table in RateModel.tables {
        let term: Forecast.Term = forecast.terms[table.rawValue]
        add(observed: count, expected: rate / term.factor, to: term.bin, of: table)
        slopes[table.rawValue] += (count - rate) * term.logRatio
        inertia[table.rawValue] += (count + rate) / 2 * term.logRatio * term.logRatio
      }
      changesSeen += count
    }
    minutesSeen += Double(window.count)
    weights = weights.indices.map { min(max(weights[$0] + slopes[$0] / (inertia[$0] + 2), 0), 1.5) }
  }

  private func ratio(_ table: Table, in bin: Int) -> Double {
    let layout: (start: Int, size: Int, prior: Double) = table.layout
    return (Double(observed[layout.start + bin]) + layout.prior)
      / (Double(expected[layout.start + bin]) + layout.prior)
  }

  private func bin(_ table: Table, at minute: Int, after change: Int) -> Int {
    switch table {
    case .weekday: minute / 1440 % 7
    case .hour: minute % 1440 / 60
    case .fiveMinutes: minute % 1440 / 5
    case .minuteOfHour: minute % 60
    case .age:
      min(table.layout.size - 1, Int(3 * log2(1 + Double(min(max(0, minute - change), 10_080)) / 4)))
    case .activity: min(table.layout.size - 1, Int(2 * log2(1 + 2 * activity)))
    case .minuteOfDay: minute % 1440
    case .recentQuarterHour: minute % 1440 / 15
    }
  }

  private mutating func add(observed seen: Double, expected due: Double, to bin: Int, of table: Table) {
    let (start, size, _): (Int, Int, Double) = table.layout
    func add(share: Double, at index: Int) {
      observed[index] = min(observed[index] + Float(seen * share), RateModel.binLimit)
      expected[index] = min(expected[index] + Float(due * share), RateModel.binLimit)
    }
    add(share: 1, at: start + bin)
    let wraps: Bool = table != .age
    if bin > 0 || wraps { add(share: table.spill, at: start + (bin > 0 ? bin : size) - 1) }
    if bin < size - 1 || wraps { add(share: table.spill, at: start + (bin < size - 1 ? bin + 1 : 0)) }
  }

  /// Goes through the minutes with the model as it stood. Most tables stay in one bin for a while, and
  /// only a new bin costs a logarithm.
  private struct Forecast {
    struct Term {
      var bin: Int = -1
      var logRatio: Double = 0
      var factor: Double = 1
    }

    private let model: RateModel

    /// Of the minute that was last asked for, by table.
    private(set) var terms: [Term] = RateModel.tables.map { _ in Term() }

    init(by model: RateModel) { self.model = model }

    mutating func rate(at minute: Int, after change: Int) -> Double {
      var rate: Double = model.baseRate
      for table in RateModel.tables {
        let bin: Int = model.bin(table, at: minute, after: change)
        if terms[table.rawValue].bin != bin {
          let logRatio: Double = log(model.ratio(table, in: bin))
          terms[table.rawValue] = Term(
            bin: bin, logRatio: logRatio, factor: exp(model.weights[table.rawValue] * logRatio))
        }
        rate *= terms[table.rawValue].factor
      }
      return min(max(rate, 1e-12), 1000)
    }
  }
}
