"""English words that are so general that they seldom mean an entity which has them for a name."""

EVERYDAY = """
    able act action active add age ago ahead air alone along amount answer appear area arm arms ask
    aspect average away back bad base based basic bear begin best better big bit black blue board
    body book bottom box break brief bring broad build call came capital care carry case cases cause
    center central centre certain chance change changes character charge check choice class clear
    close cold come common company complete complex condition constant contact content control cost
    count course cover cross current cut dark data date day days deal deep degree design detail
    development different difficult direct direction double draw drive drop due early ease easy edge
    effect element end enough entire equal even event events ever example experience face fact
    factor fair fall false family far fast feature feel field figure file fill final find fine first
    fit five fix flat focus follow foot force form former four frame free frequency frequent fresh
    front full function future gap general get give go good great green ground group groups grow
    half hand happen hard head hear heavy help high history hold home hope hot hour hours house idea
    image impact important increase individual interest issue item job join just keep key kind know
    large last late later lead learn least leave left length less let level levels life light like
    likely limit line link list little live local long look lose loss lost lot love low lower made
    main major make man many mark mass match material matter mean means measure meet member men met
    method middle mild mind minor minute miss mode model moderate moment month months move multiple
    name names natural nature near need negative never new next none normal note number numbers
    object occasional offer office often old open order original outside own page pair part parts
    pass past pattern pay people period person phase pick piece place plan play point points poor
    position positive possible post power practice presence present press previous primary problem
    process product program progress project property public pull purpose push put quality question
    quick range rank rare rate reach read ready real reason recent record red reference region
    regular relation release remain report respect response rest result results return review right
    rise role room round row rule run safe said same save saw say scale score season second section
    see seem sense series serious serve service set seven several severe shape share sharp short
    show side sign significant similar simple single site six size slight slow small soft soon sort
    sound source space special stable stage stand standard start state states status stay step
    still stop story strong structure study style subject success support sure surface system table
    take talk team tell ten term terms test thing things think third three time times title today
    together top total touch track treatment true try turn two type types unit unknown upper
    use used usual value variable version view visit wait walk want watch way weak week
    weeks well white whole wide win woman women word words work works world write wrong
    year years young
"""
