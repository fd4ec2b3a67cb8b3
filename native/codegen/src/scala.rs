//! Spark ML parameters, with their getters and setters.

use emberwood_train::params::{Kind, Spec};

use crate::capitalised;

pub fn source(table: &[Spec]) -> String {
    let members: String = table.iter().map(member).collect();
    let setters: String = table.iter().map(setter).collect();
    let names = table.iter().map(|spec| spec.name).collect::<Vec<_>>().join(", ");
    format!(
        "// Generated from the table of parameters by native/codegen.
package emberwood.spark

import org.apache.spark.ml.param._

/** The parameters that the native library defines. */
private[spark] trait BoosterParams extends Params {{
{members}
  private[spark] final def boosterParams: Seq[Param[_]] = Seq({names})
}}

private[spark] trait BoosterSetters[Self] extends BoosterParams {{
  private[spark] def setChecked[T](param: Param[T], value: T): Self
{setters}}}
"
    )
}

fn member(spec: &Spec) -> String {
    let Spec { name, kind, description, default, .. } = spec;
    let (param_type, value_type) = types(*kind);
    let help = format!("{description} Takes {kind}.");
    let default = match value_type {
        "String" => format!("{default:?}"),
        number => format!("{default:?}.to{number}"),
    };
    format!(
        "
  /** {help} */
  final val {name}: {param_type} = new {param_type}(this, {name:?}, {help:?})
  setDefault({name}, {default})
  final def get{}: {value_type} = $({name})
",
        capitalised(name)
    )
}

fn setter(Spec { name, kind, description, .. }: &Spec) -> String {
    let (_, value_type) = types(*kind);
    format!(
        "
  /** {description} */
  def set{}(value: {value_type}): Self = setChecked({name}, value)
",
        capitalised(name)
    )
}

/// The class of the parameter and the type of its value.
fn types(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Integer { min, max } if i32::try_from(min).and(i32::try_from(max)).is_ok() => {
            ("IntParam", "Int")
        }
        Kind::Integer { .. } => ("LongParam", "Long"),
        Kind::Real { .. } | Kind::AnyReal => ("DoubleParam", "Double"),
        Kind::Choice(_) | Kind::Text(_) | Kind::Bytes => ("Param[String]", "String"),
    }
}
