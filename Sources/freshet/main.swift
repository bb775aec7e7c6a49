import Fetch
import Model
import OS

ThisProcess.surviveWriteErrors()
if CommandLine.arguments.dropFirst() == [TokenRenewal.argument] {
  print(TokenRenewal.serve().text)
  ThisProcess.exit(0)
}
ThisProcess.exit(Program.run(Array(CommandLine.arguments.dropFirst())).rawValue)
