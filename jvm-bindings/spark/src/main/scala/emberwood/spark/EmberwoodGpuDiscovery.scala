package emberwood.spark

import emberwood.core.Gpus
import org.apache.spark.SparkConf
import org.apache.spark.api.resource.ResourceDiscoveryPlugin
import org.apache.spark.resource.{ResourceInformation, ResourceRequest}

import java.util.Optional

/** For `spark.resources.discoveryPlugin`: asks the CUDA driver for the GPUs, unless a script is set. */
final class EmberwoodGpuDiscovery extends ResourceDiscoveryPlugin {

  override def discoverResource(request: ResourceRequest, conf: SparkConf): Optional[ResourceInformation] =
    if (request.id.resourceName != "gpu" || request.discoveryScript.isPresent) Optional.empty()
    else Optional.of(new ResourceInformation("gpu", Gpus.supported().map(_.toString)))
}
