# The parts of a Spark plan whose result follows from their input and the session's settings, by package.
# A query with any other part is always run. Leave out whatever reads a clock, a file, chance or a user's code.
org.apache.spark.sql.catalyst.plans.logical: >-
  Aggregate CTERelationDef CTERelationRef Deduplicate Distinct Except Expand Filter Generate GlobalLimit Intersect Join
  LateralJoin LimitAll LocalLimit LocalRelation Offset OneRowRelation Project Range RebalancePartitions Repartition
  RepartitionByExpression ResolvedHint Sort SubqueryAlias Union UnionLoop UnionLoopRef Window WithCTE
org.apache.spark.sql.catalyst.analysis: >-
  ResolvedInlineTable
org.apache.spark.sql.execution.datasources.v2: >-
  DataSourceV2Relation
org.apache.spark.sql.catalyst.expressions: >-
  Abs Acos Acosh Add AddMonths AesDecrypt Alias And ApproxTopKEstimate ArrayAggregate ArrayAppend ArrayBinarySearch
  ArrayCompact ArrayContains ArrayDistinct ArrayExcept ArrayExists ArrayFilter ArrayForAll ArrayInsert ArrayIntersect
  ArrayJoin ArrayMax ArrayMin ArrayPosition ArrayPrepend ArrayRemove ArrayRepeat ArraySize ArraySort ArrayTransform
  ArrayUnion ArraysOverlap ArraysZip Ascii Asin Asinh AssertTrue AtLeastNNonNulls Atan Atan2 Atanh AttributeReference
  BRound Base64 Between Bin BinaryPad BitLength BitmapAndAgg BitmapBitPosition BitmapBucketNumber BitmapConstructAgg
  BitmapCount BitmapOrAgg BitwiseAnd BitwiseCount BitwiseGet BitwiseNot BitwiseOr BitwiseXor CaseWhen Cast
  CastTimestampNTZToLong Cbrt Ceil CheckOverflow CheckOverflowInSum CheckOverflowInTableInsert Chr Coalesce Collate
  Collation CollationAwareMurmur3Hash CollationAwareXxHash64 CollationKey Collations CommonExpressionDef
  CommonExpressionRef Concat ConcatWs Contains Conv ConvertTimezone Cos Cosh Cot Crc32 CreateArray CreateMap
  CreateNamedStruct Csc CsvToStructs Cube CumeDist CurrentCatalog CurrentDatabase CurrentRow$ CurrentTimeZone DateAdd
  DateAddInterval DateAddYMInterval DateDiff DateFormatClass DateFromUnixDate DateSub DatetimeSub DayName DayOfMonth
  DayOfWeek DayOfYear DecimalAddNoOverflowCheck DecimalDivideWithOverflowCheck Decode DenseRank Divide DivideDTInterval
  DivideInterval DivideYMInterval DropField ElementAt Elt Empty2Null Encode EndsWith EqualNull EqualNullSafe EqualTo
  EulerNumber Exists Exp Explode Expm1 Extract ExtractANSIIntervalDays ExtractANSIIntervalHours
  ExtractANSIIntervalMinutes ExtractANSIIntervalMonths ExtractANSIIntervalSeconds ExtractANSIIntervalYears
  ExtractIntervalDays ExtractIntervalHours ExtractIntervalMinutes ExtractIntervalMonths ExtractIntervalSeconds
  ExtractIntervalYears Factorial FindInSet Flatten Floor FormatNumber FormatString FromAvro FromUTCTimestamp
  FromUnixTime GeneratorOuter Get GetArrayItem GetArrayStructFields GetJsonObject GetMapValue GetStructField
  GetTimestamp GreaterThan GreaterThanOrEqual Greatest Grouping GroupingID GroupingSets Hex HiveHash HllSketchEstimate
  HllUnion Hour HoursOfTime Hypot ILike If In InSet InSubquery InitCap Inline IntegralDivide IsNaN IsNotNull IsNull
  IsValidUTF8 JsonObjectKeys JsonToStructs JsonTuple KnownFloatingPointNormalized KnownNotContainsNull KnownNotNull
  KnownNullable Lag LambdaFunction LastDay LateralColumnAliasReference LateralSubquery Lead Least Left Length
  LengthOfJsonArray LessThan LessThanOrEqual Levenshtein Like LikeAll LikeAny ListQuery Literal Log Log10 Log1p Log2
  Logarithm Lower Luhncheck MakeDTInterval MakeDate MakeDecimal MakeInterval MakeTime MakeTimestamp
  MakeTimestampFromDateTime MakeTimestampNTZ MakeValidUTF8 MakeYMInterval MapConcat MapContainsKey MapEntries MapFilter
  MapFromArrays MapFromEntries MapKeys MapSort MapValues MapZipWith Mask Md5 MicrosToTimestamp MillisToTimestamp Minute
  MinutesOfTime Month MonthName MonthsBetween MultiCommutativeOp Multiply MultiplyDTInterval MultiplyInterval
  MultiplyYMInterval Murmur3Hash NTile NaNvl NamePlaceholder$ NamedArgumentExpression NamedLambdaVariable NextDay Not
  NotLikeAll NotLikeAny NthValue NullIf NullIfZero Nvl Nvl2 OctetLength Or OuterReference OuterScopeReference Overlay
  ParseToDate ParseToTimestamp ParseUrl PercentRank Pi PipeExpression PipeOperator Pmod PosExplode Pow
  PreciseTimestampConversion Quarter Quote RLike RaiseError Rank RegExpCount RegExpExtract RegExpExtractAll RegExpInStr
  RegExpReplace RegExpSubStr Remainder ReplicateRows ResolvedCollation Reverse Right Rint Rollup Round RoundCeil
  RoundFloor RowNumber ScalarSubquery SchemaOfAvro SchemaOfCsv SchemaOfJson SchemaOfXml Sec Second SecondWithFraction
  SecondsOfTime SecondsOfTimeWithFraction SecondsToTimestamp SemiStructuredExtract Sentences Sequence SessionWindow Sha1
  Sha2 ShiftLeft ShiftRight ShiftRightUnsigned Signum Sin Sinh Size Slice SortArray SortOrder SoundEx SparkVersion
  SpecifiedWindowFrame SplitPart Sqrt Stack StartsWith StringDecode StringInstr StringLPad StringLocate StringRPad
  StringRepeat StringReplace StringSpace StringSplit StringSplitSQL StringToMap StringTranslate StringTrim
  StringTrimBoth StringTrimLeft StringTrimRight StructsToCsv StructsToJson StructsToXml Substring SubstringIndex
  Subtract SubtractDates SubtractTimes SubtractTimestamps Tan Tanh ThetaDifference ThetaIntersection ThetaSketchEstimate
  ThetaUnion TimeAdd TimeAddInterval TimeDiff TimeTrunc TimeWindow TimestampAdd TimestampAddInterval
  TimestampAddYMInterval TimestampDiff ToAvro ToBinary ToCharacter ToDegrees ToJavaArray ToNumber ToPrettyString
  ToRadians ToTime ToUTCTimestamp ToUnixTimestamp TransformKeys TransformValues TruncDate TruncTimestamp TryAdd
  TryAesDecrypt TryDivide TryElementAt TryEval TryMakeInterval TryMakeTimestamp TryMakeTimestampFromDateTime TryMod
  TryMultiply TryParseUrl TrySubtract TryToBinary TryToNumber TryUrlDecode TryValidateUTF8 TypeOf TypedNullLiteral
  UnBase64 UnaryMinus UnaryPositive UnboundedFollowing$ UnboundedPreceding$ Unhex UnixDate UnixMicros UnixMillis
  UnixSeconds UnixTimestamp UnscaledValue UnspecifiedFrame$ UnwrapUDT UpCast UpdateFields Upper UrlDecode UrlEncode
  ValidateUTF8 WeekDay WeekOfYear WidthBucket WindowExpression WindowSpecDefinition WindowTime With WithField
  XmlToStructs XxHash64 Year YearOfWeek ZeroIfNull ZipWith
org.apache.spark.sql.catalyst.expressions.aggregate: >-
  AggregateExpression AnyValue ApproxCountDistinctForIntervals ApproxTopK ApproxTopKAccumulate ApproxTopKCombine
  ApproximatePercentile Average BitAndAgg BitOrAgg BitXorAgg BoolAnd BoolOr CollectList CollectSet CollectTopK Corr
  Count CountIf CountMinSketchAgg CovPopulation CovSample First HistogramNumeric HllSketchAgg HllUnionAgg
  HyperLogLogPlusPlus Kurtosis Last ListAgg Max MaxBy Median Min MinBy Mode Percentile PercentileCont PercentileDisc
  PivotFirst Product RegrAvgX RegrAvgY RegrCount RegrIntercept RegrR2 RegrReplacement RegrSXX RegrSXY RegrSYY RegrSlope
  Skewness StddevPop StddevSamp Sum ThetaIntersectionAgg ThetaSketchAgg ThetaUnionAgg VariancePop VarianceSamp
org.apache.spark.sql.catalyst.expressions.variant: >-
  IsVariantNull ParseJson SchemaOfVariant SchemaOfVariantAgg ToVariantObject VariantExplode VariantGet
org.apache.spark.sql.catalyst.expressions.xml: >-
  XPathBoolean XPathDouble XPathFloat XPathInt XPathList XPathLong XPathShort XPathString
org.apache.spark.sql.catalyst.expressions.objects: >-
  AssertNotNull
