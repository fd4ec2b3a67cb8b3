package emberwood.spark

import emberwood.core.{Model, ModelException, ParameterException, Task}
import org.apache.hadoop.fs.Path
import org.apache.spark.SparkContext
import org.apache.spark.sql.SparkSession

import scala.jdk.CollectionConverters._
import scala.util.Using

/** Other libraries' model files, at Hadoop paths. */
private[spark] object Exchange {

  /** XGBoost picks its reader by the extension, so that picks the format. */
  def write(booster: Booster, path: String, options: Map[String, Any]): Unit = {
    val format = Seq("json", "ubj").find(format => path.endsWith(s".$format")).getOrElse {
      throw new ParameterException(
        s"XGBoost tells a model's format by its name, so $path must end in .json or .ubj"
      )
    }
    val bytes = booster.withModel(_.toXGBoost(options.updated("format", format).asJava))
    HadoopFiles.write(new Path(path), bytes, context.hadoopConfiguration)
  }

  /** The model scores plain columns if the file names its features, and otherwise `featuresCol`. */
  def read[M <: EmberwoodModel[M]](path: String, options: Map[String, Any], task: Task)(
      wrap: Booster => M
  ): M = {
    val bytes = HadoopFiles.read(new Path(path), context.hadoopConfiguration)
    val booster = Booster.fromBytes(Using.resource(Model.importFrom(bytes, options.asJava))(_.toBytes))
    val header = booster.header
    if (header.task != task) {
      val suitable = header.task match {
        case Task.CLASSIFICATION => "EmberwoodClassificationModel"
        case Task.REGRESSION => "EmberwoodRegressionModel"
        case Task.RANKING => "EmberwoodRankerModel"
      }
      throw new ModelException(s"$path has the objective ${header.objective}; import it with $suitable")
    }
    val model = wrap(booster)
    if (new FeatureMatch(header).hasNames) model.setFeaturesCols(model.featureNames) else model
  }

  private def context: SparkContext = SparkSession.active.sparkContext
}
