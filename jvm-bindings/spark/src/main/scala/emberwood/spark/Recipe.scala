package emberwood.spark

import emberwood.core.{CustomMetric, CustomObjective, Model, ParameterException, Trainer, TrainerBuilder}
import emberwood.spark.team.Member
import org.apache.spark.SparkEnv

import java.nio.ByteBuffer
import scala.util.control.NonFatal
import scala.util.{Try, Using}

/** How to train, on whatever rows. */
final private[spark] case class Recipe(
    parameters: Map[String, String],
    start: Option[Booster],
    objective: Option[CustomObjective],
    metric: Option[CustomMetric]
) {
  import Recipe.guarded

  def open(builder: TrainerBuilder[_], member: Member): Trainer = Using.Manager { use =>
    start.foreach(booster => builder.start(use(Model.fromBytes(booster.bytes))))
    for (function <- objective) builder.objective { (margins, labels, gradients, hessians) =>
      guarded(function.derivatives(margins, labels, gradients, hessians))
    }
    for (function <- metric) builder.metric(new CustomMetric {
      override def evaluate(margins: Array[Double], labels: Array[Double], values: Array[Double]): Unit =
        guarded(function.evaluate(margins, labels, values))

      override def isHigherBetter: Boolean = function.isHigherBetter
    })
    member.open(builder, parameters)
  }.get
}

private[spark] object Recipe {

  /** What a custom function threw, as bytes, since only the thread that fits can see all the user's classes. */
  final private class Thrown(val bytes: Array[Byte]) extends Exception

  /** On the driver: throws what a custom function threw on a worker, where that survives serialisation. */
  def unwrapping[T](fit: => T): T =
    try fit
    catch {
      case error: ParameterException =>
        throw Option(error.getCause)
          .collect { case thrown: Thrown => ByteBuffer.wrap(thrown.bytes) }
          .flatMap(bytes => Try(serializer.deserialize[Throwable](bytes)).toOption)
          .getOrElse(error)
    }

  /** Only Emberwood's own exceptions reach the driver without retries. */
  private def guarded(call: => Unit): Unit =
    try call
    catch {
      case NonFatal(error) =>
        val wrapper = new ParameterException(s"a custom objective or metric threw $error")
        for (buffer <- Try(serializer.serialize[Throwable](error)))
          wrapper.initCause(new Thrown(Array.fill(buffer.remaining)(buffer.get())))
        throw wrapper
    }

  private def serializer = SparkEnv.get.closureSerializer.newInstance()
}
