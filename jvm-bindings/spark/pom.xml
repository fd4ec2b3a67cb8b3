<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>emberwood</groupId>
    <artifactId>emberwood-spark-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../spark-parent/pom.xml</relativePath>
  </parent>

  <artifactId>emberwood-spark_2.13</artifactId>
  <name>Emberwood for Spark 4</name>
  <description>Spark ML estimators, the Java API and the native library in one jar</description>

  <properties>
    <emberwood.shim>src/main/spark-4</emberwood.shim>
  </properties>

  <dependencies>
    <dependency>
      <groupId>emberwood</groupId>
      <artifactId>emberwood-core</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
      </plugin>
      <plugin>
        <groupId>net.alchim31.maven</groupId>
        <artifactId>scala-maven-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
      <plugin>
        <groupId>org.scalatest</groupId>
        <artifactId>scalatest-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
