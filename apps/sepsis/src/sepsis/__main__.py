from sepsis.main import main

main()
