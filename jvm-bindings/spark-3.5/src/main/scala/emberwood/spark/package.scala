package emberwood {
  package object spark extends Backports
}

package emberwood.spark {
  package object team extends Backports
}
