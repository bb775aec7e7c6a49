import Model
import OS
import Status

enum InitCommand {
  static let subcommand: Subcommand = Subcommand(
    name: "init", summary: "Write a short, commented freshet.yaml",
    details: "Writes a config with one job that works as it is. It never overwrites a file.",
    examples: [
      ("freshet init", "Start in this folder"),
      ("freshet init -c ~/.config/freshet/freshet.yaml", "Start a config that is found from anywhere"),
    ],
    run: run)

  private static let template: String = """
    # `freshet check` explains this file, `freshet sync` runs it once, and `freshet agent`
    # keeps it fresh. Relative paths start at this folder.

    jobs:
      quakes:
        from: https://earthquake.usgs.gov/earthquakes/feed/v1.0/summary/all_day.geojson
        table: quakes       # in data.db, unless you set `database`
        records: features   # where the list is in the reply
        key: id             # rows are added and updated by this field
        every: 1m..15m      # sooner while the source changes, later while it is quiet

      # An API with a secret, taken from the environment or from a .env file:
      # orders:
      #   from: https://api.example.com/orders
      #   headers:
      #     Authorization: Bearer ${API_TOKEN}
      #   table: orders
      #   key: id

      # Any command that prints JSON or CSV:
      # disks:
      #   run: lsblk --json --bytes
      #   table: disks
      #   every: 1h

    """

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let path: String = invocation.preferredConfigPath
    guard !FileSystem.exists(path) else {
      throw Refusal(
        "\(path.asShownPath) already exists, and was left as it is",
        hint: "edit it, or name another file with --config")
    }
    try FileSystem.makeFolder(Path.parent(of: path))
    try File(creating: path).write(template)
    Console.results.print(
      "Wrote \(path.asShownPath). Edit its jobs, then run `freshet check` and `freshet sync`.")
    return .fine
  }
}
