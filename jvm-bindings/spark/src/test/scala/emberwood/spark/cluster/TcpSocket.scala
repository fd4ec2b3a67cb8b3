package emberwood.spark.cluster

import java.net.InetAddress
import java.nio.file.{Files, Path}
import java.util.HexFormat
import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

/** The local end of a socket, as Linux lists it. */
final case class TcpSocket(address: InetAddress, port: Int, isListening: Boolean)

object TcpSocket {
  def of(process: ProcessHandle): Seq[TcpSocket] = {
    val home = Path.of(s"/proc/${process.pid}")
    val descriptors = Using.resource(Files.list(home.resolve("fd")))(_.iterator.asScala.toList)
    // One may be closed meanwhile.
    val owned = descriptors.flatMap(link => Try(Files.readSymbolicLink(link).toString).toOption).toSet
    val lines =
      Seq("net/tcp", "net/tcp6").flatMap(table => Files.readAllLines(home.resolve(table)).asScala.tail)
    lines.map(_.trim.split("[\\s:]+")).filter(fields => owned(s"socket:[${fields(13)}]")).map { fields =>
      val address = HexFormat.of.parseHex(fields(1)).grouped(4).flatMap(_.reverse).toArray
      TcpSocket(InetAddress.getByAddress(address), Integer.parseInt(fields(2), 16), fields(5) == "0A")
    }
  }
}
