package emberwood.spark.cluster

import java.lang.reflect.{InvocationHandler, Method}

/** A custom metric, through a proxy, since executors load test classes where they cannot see Emberwood's jar. */
final class MeanMargin(failure: Option[String]) extends InvocationHandler with Serializable {
  override def invoke(proxy: AnyRef, method: Method, arguments: Array[AnyRef]): AnyRef =
    method.getName match {
      case "evaluate" =>
        failure.foreach(message => throw new ArithmeticException(message))
        arguments(0).asInstanceOf[Array[Double]].copyToArray(arguments(2).asInstanceOf[Array[Double]])
        null
      case "isHigherBetter" => Boolean.box(false)
      case _ => method.invoke(this, Option(arguments).getOrElse(Array.empty[AnyRef]).toSeq: _*)
    }
}
