#include "common/io/table.hpp"

#include <cmath>

#include "common/io/cloud.hpp"
#include "common/io/scalar.hpp"
#include "tests/common/io/examples.hpp"
#include "tests/support/errors.hpp"

namespace pointserve::io {
namespace {

using namespace std::string_literals;
using test::column;
using ::testing::ElementsAre;
using ::testing::IsNan;

// Such as "x:float32 y:float32 z:float32".
std::string fields_of(const v1::PointCloud& cloud, int first = 0) {
  std::string text;
  for (int i = first; i < cloud.fields_size(); ++i) {
    text +=
        (i > first ? " " : "") + cloud.fields(i).name() + ":" + scalar_name(cloud.fields(i).type());
  }
  return text;
}

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string text = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : ascii) text += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return text;
}

TEST(Table, EveryWayToSaveItReadsLikeTheCleanFile) {
  const std::string clean = "x,y,z,intensity\n289814.15,4320978.61,-1.5,7\n2.25,3,4,8\n";
  for (const std::string& text : std::vector<std::string>{
           clean,
           "289814.15 4320978.61 -1.5 7\n  2.25\t3   4 8",
           "\xEF\xBB\xBFX,Y,Z,Intensity\r\n289814.15,4320978.61,-1.5,7\r\n2.25,3,4,8\r\n\x1A",
           "X,Y,Z,INTENSITY\r289814.15, 4320978.61, -1.5, 7\r\r2.25, 3, 4, 8\r",
           "x,y,z,intensity\r\r\n289814.15,4320978.61,-1.5,7\r\r\n2.25,3,4,8\r\r\n",
           utf16(clean, false),
           utf16(clean, true),
           "sep=;\nx;y;z;intensity\n289814,15;4320978,61;-1,5;7\n;;;\n2,25;3;4;8\n",
           "289814,15 4320978,61 -1,5 7\n2,25 3 4 8\n",
           "289814,15\t4320978,61\t-1,5\t7\n2,25\t3\t4\t8\n",
           "\"x\",y,z,intensity\n\"289814,15\",\"4320978,61\",\"-1,5\",7\n\"2,25\",3,4,8",
           "\"289,814.15\",\"4,320,978.61\",-1.5,7\n2.25,3,4,8",
           "289.814,15;4.320.978,61;\u22121,5;7\n2,25;3;4;8",
           "289 814,15\t4\u00A0320\u00A0978,61\t-1,5\t7\n2,25\t3\t4\t8",
           "289'814.15|4'320'978.61|-1.5|7\n2.25|3|4|8",
           "//X,Y,Z,Intensity\n2\n289814.15,4320978.61,-1.5,7\n2.25,3,4,8\n",
           "# mine\n# x,y,z,intensity\n2.8981415e+05 4320978.61 -1.5E0 7.0\n+2.25 3 4 8",
           "1\n289814.15 4320978.61 -1.5 7\n1\n2.25 3 4 8\n",
           "Scan 3 of 2024 01 05\nThe x y z of a wall\n\n289814.15 4320978.61 -1.5 7\n2.25 3 4 8",
           "Site,,\n,,\n,x,y,z,intensity,\n,m,m,m,,\n,289814.15,4320978.61,-1.5,7,\n,2.25,3,4,8",
           "X (m) Y (m) Z (m) Intensity\n289814.15 4320978.61 -1.5 7\n% a note\n2.25 3 4 8",
           "Id,Northing,Easting,Elev,intensity\nP1,4320978.61,289814.15,-1.5,7\nP2,3,2.25,4,8",
           "intensity,Points:0,Points:1,Points:2\n7,289814.15,4320978.61,-1.5\n8,2.25,3,4",
           "A,289814.15,4320978.61,-1.5,7,\"oak, 3 m\"\nB,2.25,3,4,8,",
           "289814.15 4320978.61 -1.5 7 # the gate, 2 m up\n2.25 3 4 8",
           "289814.15 4320978.61 -1.5 7 #gate\n2.25 3 4 8 #bad point",
           "x,y,z,intensity\n289814.15,4320978.61,-1.5,7 # 1,2\n2.25,3,4,8,# a, b",
           "289814.15 4320978.61 -1.5 #P1 7\n2.25 3 4 #P2 8",
           "x,y,z,Point # id,intensity\n289814.15,4320978.61,-1.5,12#A,7\n2.25,3,4,Lot # 4,8",
           "289814,15;4320978,61;-1,5;7 # a;b\n2,25;3;4;8\t# c",
           "289814.15\t4320978.61\t-1.5\t7\t# a\n2.25\t3\t4\t8",
           "289814.15 4320978.61 -1.5 #ff0000 7\n2.25 3 4 #abcdef 8 # blue",
           "Pt #,x,y,z,# of,intensity\nP #1,289814.15,4320978.61,-1.5,#f00,7\n2#b,2.25,3,4,a #2,8",
           "289814.15,4320978.61,-1.5,\"3 # a\",7\n2.25,3,4,\"#\",8 # b",
           "0,1,2,3\n289814.15,4320978.61,-1.5,7.0\n2.25,3.0,4.0,8.0\n",
           "0\t1\t2\t3\n289814.15\t4320978.61\t-1.5\t7\n2.25\t3.0\t4.0\t8\n",
           "0;1;2;3\n289814,15;4320978,61;-1,5;7\n2,25;3,0;4,0;8\n",
           "CP1,289814.15,4320978.61,-1.5,7\nP2,2.25,3,4,8,tree",
           "min 0 0 0 0 m\nmax 9 9 9 9 m\n289814.15 4320978.61 -1.5 7\n2.25 3 4 8",
           "x y z intensity\nScan 1 of 3 taken 2024\n289814.15 4320978.61 -1.5 7\n2.25 3 4 8",
           "Origin: 1.5 2.5 3.5\nP1 289814.15 4320978.61 -1.5 7\nP2 2.25 3 4 8",
           "Name,X,Y,Z,intensity,Code\nCP1,289814.15,4320978.61,-1.5,7,12\n101,2.25,3,4,8,TREE",
           "x,y,z,intensity\n289814.15,4320978.61,-1.5,7\nx,y,z,intensity\n2.25,3,4,8\n",
       }) {
    SCOPED_TRACE(text);
    const v1::PointCloud cloud = parse_table(text).cloud;
    EXPECT_EQ(cloud.fields_size(), 4);
    EXPECT_THAT(column(cloud, "x"), ElementsAre(289814.15, 2.25));
    EXPECT_THAT(column(cloud, "y"), ElementsAre(4320978.61, 3));
    EXPECT_THAT(column(cloud, "z"), ElementsAre(-1.5, 4));
    EXPECT_THAT(column(cloud, "intensity"), ElementsAre(7, 8));
  }
}

TEST(Table, EachColumnGetsATypeThatKeepsItsDigits) {
  const auto axis = [](const char* row) {
    return scalar_name(parse_table(row).cloud.fields(0).type());
  };
  EXPECT_EQ(axis("52.897942 0.1 -3"), "float32");
  EXPECT_EQ(axis("1.000000014901161194e-01 0 0"), "float32");  // NumPy's print of a float32
  EXPECT_EQ(axis("0 0 52.8979401"), "float64");
  EXPECT_EQ(axis("500000 0 0"), "float64");

  const auto cloud = parse_table(
                         "x,y,z,Red,green,ring,t,stamp,a\n"
                         "0,0,0,255.0,256,3,1700000000.25,1700000000123456789,0.5")
                         .cloud;
  EXPECT_EQ(fields_of(cloud, 3),
            "red:uint8 green:uint16 ring:uint16 t:float64 stamp:uint64 a:float32");
  EXPECT_THAT(serialize_csv(cloud),
              ::testing::EndsWith(",1700000000.25,1700000000123456789,0.5\n"));
}

TEST(Table, ALateRowDecidesTheTypeToo) {
  std::string text;
  for (int i = 0; i < 400'000; ++i) text += "1;2;3\n";
  const auto cloud = parse_table(text + "1;2;0,1234567891\n").cloud;
  EXPECT_EQ(column(cloud, "z").at(400'000), 0.1234567891);
  EXPECT_ERROR(parse_table(text + "1;2;three\n"), "line 400001: \"z\" is \"three\"");
}

TEST(Table, AColumnOfNanKeepsItsPlaceWithoutAHeader) {
  const v1::PointCloud cloud = parse_table("1 2 3 nan 5\n6 7 8 NaN 9\n").cloud;
  EXPECT_THAT(column(cloud, "intensity"), ElementsAre(IsNan(), IsNan()));
  EXPECT_THAT(column(cloud, "column_5"), ElementsAre(5, 9));
  EXPECT_THAT(column(parse_table("nan,1.5,2,3\noak,4.5,5,6\n").cloud, "x"), ElementsAre(1.5, 4.5));
}

TEST(Table, MissingValuesAreNanAndTextIsLeftOut) {
  const CloudFile file = parse_table("x,y,z,a,note\n1,2,3,,oak\n#DIV/0!,#N/A,,4,");
  EXPECT_THAT(column(file.cloud, "x"), ElementsAre(1, IsNan()));
  EXPECT_THAT(column(file.cloud, "a"), ElementsAre(IsNan(), 4));
  EXPECT_THAT(file.left_out, ElementsAre("the text of \"note\""));
  EXPECT_THAT(column(parse_table("1 2 3 3\n1 2 #DIV/0! 4\n1 2 #N/A 5 # a").cloud, "intensity"),
              ElementsAre(3, 4, 5));
  for (const char* empty : {"0\n", "x,y,z\n", "# x y z\n"}) {
    EXPECT_THAT(column(parse_table(empty).cloud, "z"), ElementsAre());
  }
}

TEST(Table, ATitleThatMayBeAPointIsReported) {
  const CloudFile file = parse_table("Station 1.5 2.5 3.5\nP1 4 5 6 oak\nP2 7 8 9 oak");
  EXPECT_THAT(column(file.cloud, "x"), ElementsAre(4, 7));
  EXPECT_THAT(file.left_out, ::testing::Contains("the title \"Station 1.5 2.5 3.5\""));
}

TEST(Table, ASpreadsheetsTotalIsNoPoint) {
  for (const std::string label : {"Total", "SUM:", "Grand Total", "mean"}) {
    EXPECT_ERROR(parse_table("id,x,y,z\n1,1,2,3\n2,4,5,6\n" + label + ",5,7,9"),
                 "line 4: \"" + label);
    EXPECT_ERROR(parse_table("A;1;2;3\nB;4;5;6\n\n" + label + ";5;7;9"), "sum up the points");
    EXPECT_ERROR(parse_table("no,name,x,y,z\n1,A,1,2,3\n," + label + ",1,2,3"),
                 "sum up the points");
    EXPECT_EQ(parse_table("A,1,2,3\n" + label + ",4,5,6", {"_", "x", "y", "z"}).cloud.width(), 2);
  }
  const auto cloud =
      parse_table("Total: 2 points\nname,x,y,z,code\nSummit,1,2,3,mean\nMEDIAN,4,5,6,oak").cloud;
  EXPECT_THAT(column(cloud, "x"), ElementsAre(1, 4));
}

TEST(Table, PandasIndexIsNoAxis) {
  for (const char* text :
       {",0,1,2\n0,,,\n1,,,\n2,4,5,6", ";0;1;2\n0;;;\n1;;;\n2;4.0;5.0;6.0",
        "\t0\t1\t2\n0\t\t\t\n1\t\t\t\n2\t4\t5\t6", ",x,y,z\n0,,,\n1,,,\n2,4,5,6"}) {
    EXPECT_THAT(column(parse_table(text).cloud, "x"), ElementsAre(IsNan(), IsNan(), 4)) << text;
  }
  for (const char* points : {"0,1,2\n3,4,5", ",0,1,2\n,3,4,5", "0 1 2\n3.0 4.0 5.0"}) {
    EXPECT_THAT(column(parse_table(points).cloud, "x"), ElementsAre(0, 3)) << points;
  }
}

TEST(Table, NormalsGetTheNamesThatStepsKnow) {
  for (const std::string names : {"Normal X,Normal Y,Normal Z", "Normals:0,Normals:1,Normals:2"}) {
    EXPECT_EQ(fields_of(parse_table("x,y,z," + names + "\n1,2,3,1,0,0").cloud, 3),
              "normal_x:float32 normal_y:float32 normal_z:float32");
  }
}

TEST(Table, ColumnsNamedByTheUserOverrideTheHeader) {
  const auto cloud =
      parse_table("P N E H D\n7 2 1 3 oak\n8 5 4 6 iron pin", {"_", "y", "x", "z", "_"}).cloud;
  EXPECT_EQ(cloud.fields_size(), 3);
  EXPECT_THAT(CloudView(cloud).position(1), ElementsAre(4, 5, 6));
}

TEST(Table, PositionsArePreferredToWhatElseNamesAnAxis) {
  for (const char* text : {
           "Name,Easting,Northing,Elevation,Sigma X,Sigma Y,Sigma Z\nP,1,2,3,9,9,9",
           "X error,Y error,Z error,Easting,Northing,Elevation\n9,9,9,1,2,3",
           "Easting,Northing,Elevation,ECEF X,ECEF Y,ECEF Z\n1,2,3,9,9,9",
           "X,Y,Elevation,Z geoid\n1,2,3,9",
           "Easting [m],Northing [m],Ortho. Height [m],Height SD [m]\n1,2,3,9",
           "Easting,Northing,Elevation,Ellipsoidal height,Easting RMS\n1,2,3,9,9",
           "Easting,Northing,Ortho Height,Height of Instrument,Height RMSE [m]\n1,2,3,9,9",
           "Easting,Northing,Height above ground,Elevation,RL\n1,2,9,3,9",
           "Id,Instrument X,Instrument Y,Instrument Z\n9,1,2,3",
           "Point X,Point Y,Point Z,Height\n1,2,3,9",
           "x,y,z_m,height\n1,2,3,9",
           "x,y,elevation_m,canopy_height_m\n1,2,3,9",
           "x_map,y_map,z_map,east,north,alt\n1,2,3,9,9,9",
           "vel_x,vel_y,vel_z,pos_x,pos_y,pos_z\n9,9,9,1,2,3",
           "Hochwert;Rechtswert;H\u00F6he\n2;1;3",
           "# frame num: 0\n# TIMESTAMP (ns), ROW, X1 (m), Y1 (m), Z1 (m), X2 (m)\n9,9,1,2,3,9",
       }) {
    const v1::PointCloud cloud = parse_table(text).cloud;
    EXPECT_THAT(CloudView(cloud).position(0), ElementsAre(1, 2, 3)) << text;
  }
}

TEST(Table, ThreeColumnsAreXYZUnlessTheirHeaderSaysOtherwise) {
  for (const char* text :
       {"V1,V2,V3\n1,2,3", "X0,X1,X2\n1,2,3", "lon,lat,elev\n1,2,3", "PosX,PosY,PosZ\n1,2,3",
        "Easting,Northing,RL\n1,2,3", "mm,mm,mm\n1,2,3", "Project,Bridge,Survey\n1,2,3",
        "x;y;h\n1;2;3", "North wall scan\n1 2 3"}) {
    EXPECT_THAT(column(parse_table(text).cloud, "y"), ElementsAre(2)) << text;
  }
}

TEST(Table, AHeaderThatLeavesAnAxisInDoubtIsRefusedEvenAsAComment) {
  for (const char* text :
       {"Y;X;H\n1;2;3", "N,E,Z\n1,2,3", "id,x,y\n1,2,3", "x y intensity\n1 2 3", "y x h\n1 2 3",
        "Northing,Easting,RL\n1,2,3", "Northing Easting RL\n1 2 3", "x,y,yaw\n1,2,3",
        "y, x, h\n1 2 3", "y,x,h\n1 2 3", "Y (m) X (m) H (m)\n1 2 3", "Y,X,H\nm,m,m\n1,2,3",
        "id e n h\n1 2 3 4", "range,azimuth,elevation\n1,2,3", "angle distance quality\n1 2 3",
        "x,y,rcs\n1,2,3", "lat,lon,alt\n1,2,3"}) {
    for (const std::string mark : {"", "# ", "#", "//", "% "}) {
      EXPECT_ERROR(parse_table(mark + text), "does not tell which columns");
      EXPECT_NO_THROW(parse_table(mark + text, {"y", "x", "z", "_"})) << mark << text;
    }
  }
}

TEST(Table, ProseIsNoHeaderEvenWithAWordForEachColumn) {
  for (const char* text :
       {"# z is up\n1 2 3", "# x forward z up\n1 2 3 4", "# a,b,c,d\n1,2,3,4",
        "North wall, by day, thinned\n1 2 3", "Report,,,\n,,,\n1,2,3,4", "#5,6,7,8\n1,2,3,4",
        "#P,5,6,7,a,b\nQ,1,2,3,c,d", "# x y h\n1 2 3", "# exported from my scanner\n1 2 3 4",
        "# North wall, second floor, by day, thinned\n1,2,3,4", "# x and y in metres\n1 2 3 4 5",
        "# x forward, y left, z up\n1 2 3 4 5 6", "# range and angle corrected\n1 2 3 4",
        "# Site A, north wing, second floor, Leica, metres\n1,2,3,4,5"}) {
    const v1::PointCloud cloud = parse_table(text).cloud;
    EXPECT_THAT(CloudView(cloud).position(0), ElementsAre(1, 2, 3)) << text;
  }
}

TEST(Table, NamesStayText) {
  const auto cloud = parse_table("x;y;z;=1+1;\"a,\"\"b\";H\xF6he\n1;2;3;4;5;6").cloud;
  EXPECT_EQ(serialize_csv(cloud), "x,y,z,'=1+1,\"a,\"\"b\",H\u00F6he\n1,2,3,4,5,6\n");
}

TEST(Table, WhatIsAmbiguousOrDamagedIsRefused) {
  EXPECT_ERROR(parse_table("\"1,234\",\"5,678\",3"), "decimals or thousands");
  EXPECT_ERROR(parse_table("1.5;2.5;3.5\n1.5;2,125;3.5"), "line 2: \"y\" is \"2,125\"");
  EXPECT_ERROR(parse_table("x,y,z\n1,5,2,5,3,5"), "line 2: there are more than 3 values");
  EXPECT_ERROR(parse_table("X,Y,H,Rod Height\n1,2,3,4"), "does not tell which columns");
  EXPECT_ERROR(parse_table("X,Y,Elevation_m,Height\n1,2,3,4"), "does not tell which columns");
  EXPECT_ERROR(parse_table("X,Y,Height,Elevation_m\n1,2,3,4"), "does not tell which columns");
  EXPECT_ERROR(parse_table("X,Y,RL,Height\n1,2,3,4"), "does not tell which columns");
  EXPECT_ERROR(parse_table("P X Y Z Code\nA 1 2 3 iron pin\nB 1 2 3 oak\nC 1 2 3 oak"),
               "line 2: there are more than 5 values");
  EXPECT_ERROR(parse_table("x,y,z,intensity\n1,2,3,4\n1,2,3,high"), "\"intensity\" is \"high\"");
  EXPECT_ERROR(parse_table("x0,y0,z0,x1,y1,z1\n1,2,3,4,5,6"), "does not tell which columns");
  EXPECT_ERROR(parse_table("id,e,n,h\n1,2,3,4"), "does not tell which columns");
  EXPECT_ERROR(parse_table("1,.5,.5,0\n2,.5,.5,0\n3,.5,.5,0\n4,.5,.5,0"), "may number the points");
  EXPECT_ERROR(parse_table("1,.5,.5,0\n2,.5,.5,0\n5,.5,.5,0\n9,.5,.5,0"), "may number the points");
  EXPECT_ERROR(parse_table("0 0 .5 .5 .5 9 9 9\n1 0 .5 .5 .5 9 9 9"), "row and column");
  EXPECT_ERROR(parse_table("1700000000.25,.5,.5,0\n1700000000.5,.5,.5,0"), "may be a time");
  EXPECT_ERROR(parse_table("NCOLS 3\nNROWS 1\n1.5 2.5 3.5"), "ESRI grid");
  EXPECT_ERROR(parse_table("1.0,2.0,abc\n1,2,3\n"), "line 1: \"z\" is \"abc\"");
  EXPECT_ERROR(parse_table("1 2 3\n1 2 3\n1 2 -1.#IND"), "line 3: \"z\" is \"-1.#IND\"");
  EXPECT_ERROR(parse_table("1 2 3 4\n1 2 3 4\n1 2"), "line 3: \"1 2\" has 2 of the 4 values");
  EXPECT_ERROR(parse_table("4000000000\n1 2 3\n"), "says 4000000000 points, but there are 1");
  EXPECT_ERROR(parse_table("1 2\n3 4\n"), "line 1: \"1 2\" is not a point");
  EXPECT_ERROR(parse_table("\r\n"), "empty");
  EXPECT_ERROR(parse_table("x,y,z,n\n1,2,3,\"a\nb\""), "line break");
  EXPECT_ERROR(parse_table("Dear all,\nhello\n"), "is not a point");
}

}  // namespace
}  // namespace pointserve::io
