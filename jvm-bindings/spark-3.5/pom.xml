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

  <artifactId>emberwood-spark_2.12</artifactId>
  <name>Emberwood for Spark 3.5</name>
  <description>Spark ML estimators, the Java API and the native library in one jar</description>

  <properties>
    <scala.line>2.12</scala.line>
    <scala.version>2.12.18</scala.version>
    <scala.release>8</scala.release>
    <spark.version>3.5.10</spark.version>
    <emberwood.shim>src/main/scala</emberwood.shim>
    <!-- `make test-spark-3.5` turns the shared suites on. -->
    <maven.test.skip>true</maven.test.skip>
    <skipTests>true</skipTests>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- The versions that Spark ships. Maven would pick older ones, which Spark cannot run on. -->
      <dependency>
        <groupId>org.slf4j</groupId>
        <artifactId>slf4j-api</artifactId>
        <version>2.0.7</version>
      </dependency>
      <dependency>
        <groupId>com.fasterxml.jackson.core</groupId>
        <artifactId>jackson-core</artifactId>
        <version>2.15.2</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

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
        <configuration>
          <!-- The other lints run on 2.13, where they have fewer false alarms. -->
          <args combine.self="override">
            <arg>-deprecation</arg>
            <arg>-feature</arg>
            <arg>-Xfatal-warnings</arg>
          </args>
        </configuration>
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
