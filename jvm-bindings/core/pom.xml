<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>emberwood</groupId>
    <artifactId>emberwood-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>emberwood-core</artifactId>
  <name>Emberwood core</name>
  <description>The native library and its Java API, without Spark</description>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.14.5</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-c-data</artifactId>
      <version>19.0.0</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <version>19.0.0</version>
      <scope>test</scope>
    </dependency>
    <!-- Arrow's classes carry its annotations, and the compiler warns if it cannot find them. -->
    <dependency>
      <groupId>org.checkerframework</groupId>
      <artifactId>checker-qual</artifactId>
      <version>3.33.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>${emberwood.native}</directory>
        <targetPath>emberwood/core/native/${os.name}-${os.arch}</targetPath>
        <includes>
          <include>libemberwood_jni.so</include>
        </includes>
      </resource>
    </resources>

    <plugins>
      <!-- A library from an earlier build with another profile would be out of date. -->
      <plugin>
        <artifactId>maven-clean-plugin</artifactId>
        <executions>
          <execution>
            <phase>initialize</phase>
            <goals>
              <goal>clean</goal>
            </goals>
            <configuration>
              <excludeDefaultDirectories>true</excludeDefaultDirectories>
              <filesets>
                <fileset>
                  <directory>${project.build.outputDirectory}/emberwood/core/native</directory>
                </fileset>
              </filesets>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- A fixed heap and the simpler compiler let a test read native leaks from the resident size. -->
          <argLine>-Xcheck:jni -Xms128m -Xmx128m -XX:+AlwaysPreTouch -XX:TieredStopAtLevel=1 --add-opens=java.base/java.nio=ALL-UNNAMED</argLine>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- `make dist` and `make install` cross-build this library, and name its folder. -->
    <profile>
      <id>aarch64</id>
      <activation>
        <property>
          <name>env.EMBERWOOD_AARCH64</name>
        </property>
      </activation>
      <build>
        <resources>
          <resource>
            <directory>${env.EMBERWOOD_AARCH64}</directory>
            <targetPath>emberwood/core/native/Linux-aarch64</targetPath>
            <includes>
              <include>libemberwood_jni.so</include>
            </includes>
          </resource>
        </resources>
      </build>
    </profile>
  </profiles>
</project>
